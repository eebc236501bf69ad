# The console: kubectl -n kingclaw port-forward svc/web 8420
# Its pod waits until make-secrets has added its logins.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  labels: {app.kubernetes.io/name: kingclaw, app.kubernetes.io/component: service}
spec:
  strategy: {type: Recreate}  # which saves connections to Postgres
  selector: {matchLabels: {app.kubernetes.io/instance: web}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: kingclaw, app.kubernetes.io/component: service, app.kubernetes.io/instance: web}
    spec:
      containers:
        - name: kingclaw
          args: [serve, web]
          envFrom:
            - configMapRef: {name: settings}
            - configMapRef: {name: servers}
          env:
            - name: DATABASE_PASSWORD
              valueFrom: {secretKeyRef: {name: database, key: DATABASE_PASSWORD_WEB}}
            - name: KINGCLAW_DATABASE_URL
              value: postgresql://kingclaw_web:$(DATABASE_PASSWORD)@$(DATABASE_ADDRESS)
            - name: NATS_PASSWORD
              valueFrom: {secretKeyRef: {name: nats, key: NATS_PASSWORD_WEB}}
            - name: KINGCLAW_NATS_URL
              value: $(NATS_SCHEME)://web:$(NATS_PASSWORD)@$(NATS_ADDRESS)
            - {name: KINGCLAW_CONSOLE_LISTEN, value: "0.0.0.0:8420"}
            - {name: KINGCLAW_DATABASE_CONNECTIONS, value: "2"}
          ports:
            - {name: console, containerPort: 8420}
          resources: {requests: {cpu: 10m, memory: 160Mi}, limits: {memory: 1Gi}}
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec:
  selector: {app.kubernetes.io/instance: web}
  ports:
    - {name: console, port: 8420}
---
# Of all pods, only a proxy of Tailscale's operator may reach it. For another proxy, name its namespace.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: web}
spec:
  podSelector: {matchLabels: {app.kubernetes.io/instance: web}}
  policyTypes: [Ingress]
  ingress:
    - from: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: tailscale}}}]
      ports: [{port: 8420}]
