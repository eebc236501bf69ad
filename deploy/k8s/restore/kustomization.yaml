# The servers, with nothing that writes to them, and in place of the migration a pod to run `kingclaw restore` in.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../base]  # or ../cluster
patches:
  - target: {kind: Deployment}
    patch: "{$patch: delete, apiVersion: apps/v1, kind: Deployment, metadata: {name: each}}"
  - target: {kind: Job, name: migrate}
    patch: |
      - {op: replace, path: /metadata/name, value: restore}
      - {op: remove, path: /spec/template/spec/containers/0/args}
      - {op: add, path: /spec/template/spec/containers/0/command, value: [sleep, "7200"]}
      - {op: add, path: /spec/template/spec/containers/0/env/-, value: {name: KINGCLAW_HOME, value: /tmp/company}}
