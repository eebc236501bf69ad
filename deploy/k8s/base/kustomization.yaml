apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: kingclaw
resources:
  - namespace.yaml
  - ../../secrets
  - ../../nats
  - postgres.yaml
  - nats.yaml
  - migrate.yaml
  - services.yaml
  - web.yaml
  - roles.yaml
  - tools.yaml
  - network.yaml
components:
  - ../../company
images:
  - {name: kingclaw, newName: kingclaw, newTag: 0.1.0}  # where you pushed the image
configMapGenerator:
  - name: servers
    literals:
      - DATABASE_ADDRESS=postgres:5432/kingclaw
      - NATS_SCHEME=nats
      - NATS_ADDRESS=nats:4222
  # NATS would not start with secrets from before the console. The bridge may do all that the console may.
  - name: nats-fallbacks
    literals:
      - NATS_PASSWORD_WEB=$NATS_PASSWORD_BRIDGE
patches:
  - path: each-pod.yaml
    target: {kind: Deployment, labelSelector: app.kubernetes.io/name=kingclaw}
  - path: each-service.yaml
    target: {kind: Deployment, labelSelector: "app.kubernetes.io/component in (service, role, backup)"}
  - path: each-role.yaml
    target: {kind: Deployment, labelSelector: app.kubernetes.io/component=role}
  - path: reviewer.yaml
    target: {kind: Deployment, name: agent-reviewer}
