# All the roles but the reviewer in one pod, for a small cluster. One role's Deployment takes on the rest, which are deleted.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../base]
patches:
  - target: {kind: Deployment, name: agent-ceo}
    patch: |
      - {op: replace, path: /metadata/name, value: agents}
      - {op: add, path: /metadata/labels/all-roles, value: "true"}
      - {op: replace, path: /spec/selector/matchLabels/app.kubernetes.io~1instance, value: agents}
      - {op: replace, path: /spec/template/metadata/labels/app.kubernetes.io~1instance, value: agents}
      - {op: replace, path: /spec/template/spec/containers/0/args, value: [serve, "agents:others"]}
      - {op: replace, path: /spec/template/spec/containers/0/resources/requests, value: {cpu: 50m, memory: 192Mi}}
  - target: {kind: Deployment, name: agent-reviewer}
    patch: '- {op: add, path: /metadata/labels/own-login, value: "true"}'
  - target: {kind: Deployment, labelSelector: "app.kubernetes.io/component=role,!all-roles,!own-login"}
    patch: |
      $patch: delete
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: each}
