apiVersion: v1
kind: Service
metadata: {name: postgres}
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: postgres}
  ports:
    - {name: postgres, port: 5432}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: postgres}
spec:
  serviceName: postgres
  selector: {matchLabels: {app.kubernetes.io/name: postgres}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: postgres}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        runAsGroup: 999
        fsGroup: 999
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: postgres
          image: pgvector/pgvector:pg18
          env:
            - {name: POSTGRES_DB, value: kingclaw}
            - {name: POSTGRES_USER, value: kingclaw_owner}
            - name: POSTGRES_PASSWORD
              valueFrom: {secretKeyRef: {name: database, key: DATABASE_PASSWORD_OWNER}}
            # As the embedded server sorts text. The image's default changes with its C library, which spoils indexes.
            - name: POSTGRES_INITDB_ARGS
              value: --locale=C --locale-provider=builtin --builtin-locale=C.UTF-8 --encoding=UTF8 --auth-host=scram-sha-256
          ports:
            - {name: postgres, containerPort: 5432}
          # No liveness probe: Postgres exits if it cannot go on, and a long recovery must not be cut short.
          readinessProbe:
            exec: {command: [pg_isready, --host=127.0.0.1, --username=kingclaw_owner, --dbname=kingclaw]}
            timeoutSeconds: 5
          resources: {requests: {cpu: 100m, memory: 512Mi}, limits: {memory: 2Gi}}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/postgresql}
            - {name: socket, mountPath: /var/run/postgresql}
            - {name: tmp, mountPath: /tmp}
            - {name: shm, mountPath: /dev/shm}
      volumes:
        - {name: socket, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
        - {name: shm, emptyDir: {medium: Memory, sizeLimit: 256Mi}}  # for parallel queries
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 20Gi}}
