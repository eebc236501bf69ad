# The each-*.yaml patches add what these share.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ceo
  labels: {app.kubernetes.io/name: kingclaw, app.kubernetes.io/component: service}
spec:
  selector: {matchLabels: {app.kubernetes.io/instance: ceo}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: kingclaw, app.kubernetes.io/component: service, app.kubernetes.io/instance: ceo}
    spec:
      containers:
        - name: kingclaw
          args: [serve, ceo]
          envFrom:
            - configMapRef: {name: settings}
            - configMapRef: {name: servers}
            - secretRef: {name: ceo}
          env:
            - name: DATABASE_PASSWORD
              valueFrom: {secretKeyRef: {name: database, key: DATABASE_PASSWORD_CEO}}
            - name: KINGCLAW_DATABASE_URL
              value: postgresql://kingclaw_ceo:$(DATABASE_PASSWORD)@$(DATABASE_ADDRESS)
            - name: NATS_PASSWORD
              valueFrom: {secretKeyRef: {name: nats, key: NATS_PASSWORD_CEO}}
            - name: KINGCLAW_NATS_URL
              value: $(NATS_SCHEME)://ceo:$(NATS_PASSWORD)@$(NATS_ADDRESS)
          resources: {requests: {cpu: 20m, memory: 96Mi}, limits: {memory: 1Gi}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: memory
  labels: {app.kubernetes.io/name: kingclaw, app.kubernetes.io/component: service}
spec:
  selector: {matchLabels: {app.kubernetes.io/instance: memory}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: kingclaw, app.kubernetes.io/component: service, app.kubernetes.io/instance: memory}
    spec:
      containers:
        - name: kingclaw
          args: [serve, memory]
          envFrom:
            - configMapRef: {name: settings}
            - configMapRef: {name: servers}
            - secretRef: {name: memory}
          env:
            - name: DATABASE_PASSWORD
              valueFrom: {secretKeyRef: {name: database, key: DATABASE_PASSWORD_MEMORY}}
            - name: KINGCLAW_DATABASE_URL
              value: postgresql://kingclaw_memory:$(DATABASE_PASSWORD)@$(DATABASE_ADDRESS)
            - name: NATS_PASSWORD
              valueFrom: {secretKeyRef: {name: nats, key: NATS_PASSWORD_MEMORY}}
            - name: KINGCLAW_NATS_URL
              value: $(NATS_SCHEME)://memory:$(NATS_PASSWORD)@$(NATS_ADDRESS)
          resources: {requests: {cpu: 20m, memory: 576Mi}, limits: {memory: 2Gi}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: scheduler
  labels: {app.kubernetes.io/name: kingclaw, app.kubernetes.io/component: service}
spec:
  selector: {matchLabels: {app.kubernetes.io/instance: scheduler}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: kingclaw, app.kubernetes.io/component: service, app.kubernetes.io/instance: scheduler}
    spec:
      containers:
        - name: kingclaw
          args: [serve, scheduler]
          envFrom:
            - configMapRef: {name: settings}
            - configMapRef: {name: servers}
          env:
            - name: DATABASE_PASSWORD
              valueFrom: {secretKeyRef: {name: database, key: DATABASE_PASSWORD_SCHEDULER}}
            - name: KINGCLAW_DATABASE_URL
              value: postgresql://kingclaw_scheduler:$(DATABASE_PASSWORD)@$(DATABASE_ADDRESS)
            - name: NATS_PASSWORD
              valueFrom: {secretKeyRef: {name: nats, key: NATS_PASSWORD_SCHEDULER}}
            - name: KINGCLAW_NATS_URL
              value: $(NATS_SCHEME)://scheduler:$(NATS_PASSWORD)@$(NATS_ADDRESS)
            - {name: KINGCLAW_DATABASE_CONNECTIONS, value: "2"}
          resources: {requests: {cpu: 10m, memory: 96Mi}, limits: {memory: 256Mi}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: discord
  labels: {app.kubernetes.io/name: kingclaw, app.kubernetes.io/component: service}
spec:
  selector: {matchLabels: {app.kubernetes.io/instance: discord}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: kingclaw, app.kubernetes.io/component: service, app.kubernetes.io/instance: discord}
    spec:
      containers:
        - name: kingclaw
          args: [serve, discord]
          envFrom:
            - configMapRef: {name: settings}
            - configMapRef: {name: servers}
            - secretRef: {name: discord}
          env:
            - name: DATABASE_PASSWORD
              valueFrom: {secretKeyRef: {name: database, key: DATABASE_PASSWORD_BRIDGE}}
            - name: KINGCLAW_DATABASE_URL
              value: postgresql://kingclaw_bridge:$(DATABASE_PASSWORD)@$(DATABASE_ADDRESS)
            - name: NATS_PASSWORD
              valueFrom: {secretKeyRef: {name: nats, key: NATS_PASSWORD_BRIDGE}}
            - name: KINGCLAW_NATS_URL
              value: $(NATS_SCHEME)://bridge:$(NATS_PASSWORD)@$(NATS_ADDRESS)
            - {name: KINGCLAW_DATABASE_CONNECTIONS, value: "2"}
          resources: {requests: {cpu: 10m, memory: 160Mi}, limits: {memory: 1Gi}}
