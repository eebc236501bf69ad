# The only holder of the owner's login. The services wait, unready, until it has run.
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  labels: {app.kubernetes.io/name: kingclaw, app.kubernetes.io/component: migrate}
spec:
  ttlSecondsAfterFinished: 30  # a Job cannot be changed, so each `apply` makes it anew
  backoffLimit: 20
  template:
    metadata:
      labels: {app.kubernetes.io/name: kingclaw, app.kubernetes.io/component: migrate, app.kubernetes.io/instance: migrate}
    spec:
      restartPolicy: OnFailure
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: kingclaw
          image: kingclaw
          args: [migrate]
          envFrom:
            - configMapRef: {name: servers}
            - secretRef: {name: database}
          env:
            - name: KINGCLAW_DATABASE_URL
              value: postgresql://kingclaw_owner:$(DATABASE_PASSWORD_OWNER)@$(DATABASE_ADDRESS)
          resources: {requests: {cpu: 50m, memory: 80Mi}, limits: {memory: 512Mi}}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
