apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
configMapGenerator:
  - {name: nats, files: [nats.conf, cluster.conf, users.conf]}
