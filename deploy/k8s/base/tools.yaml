# The chairman's command line: kubectl -n kingclaw exec deploy/console -- kingclaw status
apiVersion: apps/v1
kind: Deployment
metadata:
  name: console
  labels: {app.kubernetes.io/name: kingclaw, app.kubernetes.io/component: console}
spec:
  selector: {matchLabels: {app.kubernetes.io/instance: console}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: kingclaw, app.kubernetes.io/component: console, app.kubernetes.io/instance: console}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: kingclaw
          command: [sleep, infinity]
          envFrom:
            - configMapRef: {name: settings}
            - configMapRef: {name: servers}
          env:
            - name: DATABASE_PASSWORD
              valueFrom: {secretKeyRef: {name: database, key: DATABASE_PASSWORD_READER}}
            - name: KINGCLAW_DATABASE_URL
              value: postgresql://kingclaw_reader:$(DATABASE_PASSWORD)@$(DATABASE_ADDRESS)
            - name: NATS_PASSWORD
              valueFrom: {secretKeyRef: {name: nats, key: NATS_PASSWORD_CHAIRMAN}}
            - name: KINGCLAW_NATS_URL
              value: $(NATS_SCHEME)://chairman:$(NATS_PASSWORD)@$(NATS_ADDRESS)
            - {name: KINGCLAW_DATABASE_CONNECTIONS, value: "2"}
          resources: {requests: {cpu: 1m, memory: 16Mi}, limits: {memory: 512Mi}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: backup
  labels: {app.kubernetes.io/name: kingclaw, app.kubernetes.io/component: backup}
spec:
  strategy: {type: Recreate}
  selector: {matchLabels: {app.kubernetes.io/instance: backup}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: kingclaw, app.kubernetes.io/component: backup, app.kubernetes.io/instance: backup}
    spec:
      containers:
        - name: kingclaw
          args: [backup, /backups, --nightly, --keep, "14"]
          envFrom:
            - configMapRef: {name: settings}
            - configMapRef: {name: servers}
          env:
            - name: DATABASE_PASSWORD
              valueFrom: {secretKeyRef: {name: database, key: DATABASE_PASSWORD_BACKUP}}
            - name: KINGCLAW_DATABASE_URL
              value: postgresql://kingclaw_backup:$(DATABASE_PASSWORD)@$(DATABASE_ADDRESS)
          resources: {requests: {cpu: 5m, memory: 96Mi}, limits: {memory: 512Mi}}
          volumeMounts:
            - {name: backups, mountPath: /backups}
      volumes:
        - {name: backups, persistentVolumeClaim: {claimName: backups}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: backups}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 20Gi}}
