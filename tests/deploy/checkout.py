"""A copy of deploy/, as an operator has it."""

import json
import shutil
import subprocess
from pathlib import Path

import yaml

from tests.deploy.programs import kubernetes

ROOT = Path(__file__).parents[2]
OVERLAYS = sorted(path.parent.name for path in ROOT.glob("deploy/k8s/*/kustomization.yaml"))


def output(*command, **options):
    ran = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    return ran.stdout


class Checkout:
    def __init__(self, folder):
        def real_secrets(parent, names):
            return [
                n for n in names if n == ".env" or (Path(parent).name == "secrets" and n.endswith(".env"))
            ]

        self.folder = shutil.copytree(ROOT / "deploy", folder, ignore=real_secrets)
        output(folder / "make-secrets")

    def variables(self, name):
        lines = (self.folder / name).read_text().splitlines()
        return dict(line.split("=", 1) for line in lines if not line.startswith("#"))

    def set(self, name, **values):
        lines = (f"{key}={value}\n" for key, value in (self.variables(name) | values).items())
        (self.folder / name).write_text("".join(lines))

    def render(self, overlay):
        return [
            *yaml.safe_load_all(output(kubernetes("kubectl"), "kustomize", self.folder / "k8s" / overlay))
        ]

    def compose(self):
        command = kubernetes("docker-compose"), "--profile", "console", "config", "--format", "json"
        return json.loads(output(*command, cwd=self.folder))["services"]
