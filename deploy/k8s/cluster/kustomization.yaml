# Three NATS servers, two CEO services, and a Postgres that someone else runs.
# Put that server's address below, its authority's certificate in ca.pem, and the password of its user
# kingclaw_owner in deploy/secrets/database.env, with any punctuation percent-encoded. docs/operator/servers.md says what
# that user needs. If the port is not 5432, also change it in the network policy's patch below.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: kingclaw
resources: [../base, budget.yaml]
replicas:
  - {name: nats, count: 3}
  - {name: ceo, count: 2}
configMapGenerator:
  - name: servers
    behavior: merge
    literals:
      - DATABASE_ADDRESS=postgres.example.com:5432/kingclaw?sslmode=verify-full&sslrootcert=/etc/kingclaw/ca.pem
  - {name: authority, files: [ca.pem]}
patches:
  - path: nats.yaml
  - patch: "{$patch: delete, apiVersion: apps/v1, kind: StatefulSet, metadata: {name: postgres, namespace: kingclaw}}"
  - patch: "{$patch: delete, apiVersion: v1, kind: Service, metadata: {name: postgres, namespace: kingclaw}}"
  - patch: "{$patch: delete, apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: postgres, namespace: kingclaw}}"
  # Two bridges at once would pass Postgres's default limit of connections, and only one can be active.
  - target: {kind: Deployment, name: discord}
    patch: "- {op: add, path: /spec/strategy, value: {type: Recreate}}"
  - target: {kind: NetworkPolicy, name: services}
    patch: "- {op: replace, path: /spec/egress/0, value: {ports: [{port: 5432}]}}"
  - target: {labelSelector: app.kubernetes.io/name=kingclaw}
    patch: |
      - {op: add, path: /spec/template/spec/volumes/-, value: {name: authority, configMap: {name: authority}}}
      - op: add
        path: /spec/template/spec/containers/0/volumeMounts/-
        value: {name: authority, mountPath: /etc/kingclaw, readOnly: true}
