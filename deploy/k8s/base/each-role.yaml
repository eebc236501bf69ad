apiVersion: apps/v1
kind: Deployment
metadata: {name: each}
spec:
  template:
    spec:
      containers:
        - name: kingclaw
          envFrom:
            - configMapRef: {name: settings}
            - configMapRef: {name: servers}
            - secretRef: {name: agents}
          env:
            - name: DATABASE_PASSWORD
              valueFrom: {secretKeyRef: {name: database, key: DATABASE_PASSWORD_AGENTS}}
            - name: KINGCLAW_DATABASE_URL
              value: postgresql://kingclaw_agents:$(DATABASE_PASSWORD)@$(DATABASE_ADDRESS)
            - name: NATS_PASSWORD
              valueFrom: {secretKeyRef: {name: nats, key: NATS_PASSWORD_AGENTS}}
            - name: KINGCLAW_NATS_URL
              value: $(NATS_SCHEME)://agents:$(NATS_PASSWORD)@$(NATS_ADDRESS)
            - {name: KINGCLAW_DATABASE_CONNECTIONS, value: "2"}
          # The limit leaves room for a SQL query, which may take 1 GiB.
          resources: {requests: {cpu: 10m, memory: 112Mi}, limits: {memory: 1536Mi}}
