"""What the manifests say, and what a real API server makes of them."""

import json

import pytest
import trustme
import yaml

from kingclaw.local.binaries import nats_server
from kingclaw.platform.settings import Settings
from tests.deploy.checkout import OVERLAYS, ROOT, output
from tests.deploy.node import from_compose, from_kubernetes
from tests.deploy.programs import free_port, get, kubernetes, prometheus, promtool, running, until
from tests.support.company import default_company

WORKLOADS = ("Deployment", "StatefulSet", "Job")
ROLES = sorted(default_company().roles)


def containers(objects):
    return {
        o["metadata"]["name"]: from_kubernetes(objects, o, "pod") for o in objects if o["kind"] in WORKLOADS
    }


@pytest.fixture
async def kubectl(tmp_path):
    authority, key, tokens = trustme.CA(), tmp_path / "server.pem", tmp_path / "tokens.csv"
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(key)
    tokens.write_text("operator-token,operator,1,system:masters\n")
    store, peer, port = f"http://127.0.0.1:{free_port()}", f"http://127.0.0.1:{free_port()}", free_port()
    etcd = [f"--{name}-urls={store}" for name in ("listen-client", "advertise-client")]
    etcd += [
        f"--listen-peer-urls={peer}",
        f"--initial-advertise-peer-urls={peer}",
        f"--initial-cluster=default={peer}",
    ]
    server = [
        *(f"--etcd-servers={store}", f"--secure-port={port}", f"--token-auth-file={tokens}"),
        *("--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none"),
        *(f"--{name}-file={key}" for name in ("tls-cert", "tls-private-key")),
        *(f"--service-account-{name}-file={key}" for name in ("key", "signing-key")),
        *("--service-account-issuer=test", "--service-cluster-ip-range=10.96.0.0/24"),
        "--disable-admission-plugins=ServiceAccount",  # no controller is here to make the default one
    ]
    client = [kubernetes("kubectl"), f"--server=https://127.0.0.1:{port}", "--token=operator-token"]
    client += [f"--certificate-authority={tmp_path}/ca.pem", "--warnings-as-errors"]

    async def is_ready():
        headers = {"Authorization": "Bearer operator-token"}
        return (await get(f"https://127.0.0.1:{port}/readyz", ssl=False, headers=headers))[0] == 200

    async with (
        running(tmp_path / "etcd.log", kubernetes("etcd"), *etcd),
        running(tmp_path / "apiserver.log", kubernetes("kube-apiserver"), *server),
    ):
        await until(is_ready, f"the API server became ready; see {tmp_path}", 120)

        def kubectl(*arguments, **options):
            return output(*client, *arguments, env={"HOME": str(tmp_path)}, **options)

        kubectl.access = {
            "api_server": f"https://127.0.0.1:{port}",
            "bearer_token": "operator-token",
            "tls_config": {"ca_file": f"{tmp_path}/ca.pem"},
        }
        yield kubectl


def pods_of(objects):
    """No controller is here to make them."""
    for workload in (each for each in objects if each["kind"] in WORKLOADS):
        spec, claims = workload["spec"]["template"]["spec"], workload["spec"].get("volumeClaimTemplates", [])
        spec["volumes"] += [c["metadata"] | {"persistentVolumeClaim": {"claimName": "c"}} for c in claims]
        yield {
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {"name": workload["metadata"]["name"]},
            "spec": spec,
        }


async def test_prometheus_discovers_the_pods_that_have_metrics(kubectl, checkout, tmp_path):
    kubectl("apply", "-k", checkout.folder / "k8s/small")
    for pod in pods_of(checkout.render("small")):
        kubectl("create", "-n", "kingclaw", "-f-", input=json.dumps(pod))
        patch = "--subresource=status", "-p", json.dumps({"status": {"podIP": "127.0.0.1"}})
        kubectl("patch", "-n", "kingclaw", "pod", pod["metadata"]["name"], *patch)
    [job] = yaml.safe_load((checkout.folder / "monitoring/prometheus.yaml").read_text())["scrape_configs"]
    job["kubernetes_sd_configs"][0] |= kubectl.access
    address = f"127.0.0.1:{free_port()}"
    job["relabel_configs"].append(
        {"target_label": "__address__", "replacement": address}
    )  # nothing else is here
    (tmp_path / "prometheus.yaml").write_text(yaml.safe_dump({"scrape_configs": [job]}))

    async def discovered():
        status, body = await get(f"http://{address}/api/v1/targets")
        return status == 200 and json.loads(body)["data"]["activeTargets"]

    options = "--config.file=prometheus.yaml", f"--web.listen-address={address}"
    async with running(tmp_path / "prometheus.log", prometheus(), *options):
        targets = await until(discovered, "Prometheus found pods", 90)
    found = {each["labels"]["instance"]: each["discoveredLabels"]["__address__"] for each in targets}
    assert found == dict.fromkeys(
        ["agent-reviewer", "agents", "backup", "ceo", "discord", "memory", "scheduler", "web"],
        "127.0.0.1:8080",
    )


@pytest.mark.timeout(600)
async def test_every_overlay_is_accepted_at_the_restricted_level(kubectl, checkout):
    def admit(pods):
        kubectl("create", "--dry-run=server", "-n", "kingclaw", "-f-", input="\n".join(map(json.dumps, pods)))

    for overlay in OVERLAYS:
        kubectl("apply", "-k", checkout.folder / "k8s" / overlay)
        pods = [*pods_of(checkout.render(overlay))]  # the level is enforced only on pods
        admit(pods)
        kubectl("delete", "jobs", "--all", "-n", "kingclaw")  # as their time to live would
    pods[0]["spec"]["securityContext"]["runAsNonRoot"] = False
    with pytest.raises(AssertionError, match='violates PodSecurity "restricted'):
        admit(pods[:1])


async def test_the_sandbox_component_loosens_only_the_roles_and_is_accepted(kubectl, checkout):
    with (checkout.folder / "k8s/small/kustomization.yaml").open("a") as overlay:
        overlay.write("components: [../../sandbox]\n")
    objects = checkout.render("small")
    [namespace] = [each for each in objects if each["kind"] == "Namespace"]
    del namespace["metadata"]["labels"]["pod-security.kubernetes.io/warn"]  # an error to this client
    kubectl("apply", "-f-", input=json.dumps(namespace))
    loosened = set()
    for pod in pods_of(objects):
        create = "create", "--dry-run=server", "-n", "kingclaw", "-f-", "-ojson"
        spec = json.loads(kubectl(*create, input=json.dumps(pod)))["spec"]
        if (context := spec["containers"][0]["securityContext"]).get("procMount") == "Unmasked":
            assert (spec["hostUsers"], context["capabilities"]) == (False, {"drop": ["ALL"]})
            loosened.add(pod["metadata"]["name"])
    assert loosened == {"agents", "agent-reviewer"}


def test_every_role_has_a_deployment(checkout):
    served = [
        c.command[-1] for name, c in containers(checkout.render("base")).items() if name.startswith("agent-")
    ]
    assert served == [f"agent:{role}" for role in ROLES]


@pytest.mark.parametrize("layout", ["small", "compose"])
def test_each_secret_is_only_where_it_is_needed(checkout, layout):
    for service in ("agents", "ceo", "discord", "memory"):
        checkout.set(f"secrets/{service}.env", OWN=f"secret of {service}")
    if layout == "compose":
        found = {name: from_compose(service) for name, service in checkout.compose().items()}
    else:
        found = containers(checkout.render(layout))

    def holders(secret):
        return {name for name, container in found.items() if secret in repr(container)}

    reviewer = "reviewer" if layout == "compose" else "agent-reviewer"
    users = {
        "REVIEWER": reviewer,
        "BRIDGE": "discord",
        "READER": "console",
        "CHAIRMAN": "console",
        "OWNER": "postgres",
        "ROUTE": "nats",
    }
    for variable, password in checkout.variables(".env").items():
        server, _, user = variable.partition("_PASSWORD_")
        assert holders(password) == {
            users.get(user, user.lower()),
            {"DATABASE": "migrate", "NATS": "nats"}[server],
        }
    for service in ("agents", "ceo", "discord", "memory"):
        assert holders(f"secret of {service}") == ({service, reviewer} if service == "agents" else {service})


def test_a_secret_reaches_its_service_as_it_was_written(checkout):
    secret, services = "pa$word #1", ("agents", "ceo", "discord", "memory")
    for service in services:
        checkout.set(f"secrets/{service}.env", OWN=secret)
    pods, composed = containers(checkout.render("small")), checkout.compose()
    for service in services:
        assert pods[service].env["OWN"] == secret
        assert composed[service]["environment"]["OWN"] == secret.replace("$", "$$")  # as `config` prints it


def test_a_figure_on_a_dashboard_is_of_now_and_counts_a_dead_process(tmp_path):
    """Over a range, Grafana would go on showing the last value of a service that has died."""
    boards = [json.loads(path.read_text()) for path in ROOT.glob("deploy/monitoring/*.json")]
    figures = {
        p["title"]: p["targets"][0] for board in boards for p in board["panels"] if p["type"] == "stat"
    }
    assert all(target["instant"] for target in figures.values())
    dead = {"series": 'up{job="kingclaw"}', "values": "0"}
    counted = {"expr": figures["Processes not ready"]["expr"], "exp_samples": [{"labels": "{}", "value": 1}]}
    cases = {"tests": [{"interval": "1m", "input_series": [dead], "promql_expr_test": [counted]}]}
    (tmp_path / "cases.yaml").write_text(yaml.safe_dump(cases))
    output(promtool(), "test", "rules", tmp_path / "cases.yaml")


@pytest.mark.parametrize("overlay", OVERLAYS)
def test_a_restart_of_everything_at_once_fits_the_default_limit_of_connections(checkout, overlay):
    objects, most = checkout.render(overlay), 0
    for workload in (each for each in objects if each["kind"] in ("Deployment", "Job")):
        container = from_kubernetes(objects, workload, "pod")
        pool = Settings(container.env).database_connections
        if (
            "serve" in container.command
        ):  # old and new pods overlap unless recreated, and the bridge also holds a lock
            pods = workload["spec"].get("replicas", 1) * (1 if "strategy" in workload["spec"] else 2)
            most += pods * (pool + ("discord" in container.command))
        else:
            most += pool if workload["metadata"]["name"] == "console" else 1
    print(f"{overlay}: at most {most} connections")
    assert most <= 100 - 3  # Postgres keeps three for superusers


def test_each_alert_fires():
    folder = ROOT / "deploy/monitoring"
    output(promtool(), "test", "rules", folder / "alerts.test.yaml")
    [group] = yaml.safe_load((folder / "alerts.yaml").read_text())["groups"]
    tests = yaml.safe_load((folder / "alerts.test.yaml").read_text())["tests"]
    fired = {case["alertname"] for test in tests for case in test["alert_rule_test"] if case["exp_alerts"]}
    assert fired == {rule["alert"] for rule in group["rules"]}


@pytest.mark.parametrize("layout", ["small", "compose"])
def test_nats_starts_with_secrets_from_before_the_console_and_gives_it_no_known_password(checkout, layout):
    for name in ("secrets/database.env", "secrets/nats.env", ".env"):
        kept = {key: value for key, value in checkout.variables(name).items() if not key.endswith("_WEB")}
        (checkout.folder / name).write_text("")
        checkout.set(name, **kept)
    if layout == "compose":
        nats = from_compose(checkout.compose()["nats"])
    else:
        objects = checkout.render(layout)
        nats = containers([each for each in objects if each["metadata"]["name"] != "web"])["nats"]
    assert nats.env["NATS_PASSWORD_WEB"] in ("$NATS_PASSWORD_BRIDGE", nats.env["NATS_PASSWORD_BRIDGE"])
    output(nats_server(), "-t", "--config", checkout.folder / "nats/nats.conf", env=nats.env)


def test_no_role_shares_a_network_with_the_console(checkout):
    services = checkout.compose()
    beside = {name for name, each in services.items() if {*each["networks"]} & {*services["web"]["networks"]}}
    assert beside == {"web", "postgres", "nats"}
    assert [port["host_ip"] for port in services["web"]["ports"]] == ["127.0.0.1"]
    policies = [each["spec"] for each in checkout.render("base") if each["kind"] == "NetworkPolicy"]
    rules = [rule for each in policies for rule in each.get("ingress", [])]
    assert all(rule["ports"] for rule in rules)
    [sources] = [rule["from"] for rule in rules if {"port": 8420} in rule["ports"]]
    assert sources == [{"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "tailscale"}}}]
