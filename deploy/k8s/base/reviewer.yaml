# The only holder of the reviewer's logins, in place of those that each-role.yaml gives.
apiVersion: apps/v1
kind: Deployment
metadata: {name: agent-reviewer}
spec:
  template:
    spec:
      containers:
        - name: kingclaw
          env:
            - name: DATABASE_PASSWORD
              valueFrom: {secretKeyRef: {name: database, key: DATABASE_PASSWORD_REVIEWER}}
            - name: KINGCLAW_DATABASE_URL
              value: postgresql://kingclaw_reviewer:$(DATABASE_PASSWORD)@$(DATABASE_ADDRESS)
            - name: NATS_PASSWORD
              valueFrom: {secretKeyRef: {name: nats, key: NATS_PASSWORD_REVIEWER}}
            - name: KINGCLAW_NATS_URL
              value: $(NATS_SCHEME)://reviewer:$(NATS_PASSWORD)@$(NATS_ADDRESS)
