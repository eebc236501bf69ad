apiVersion: apps/v1
kind: Deployment
metadata: {name: each}
spec:
  template:
    spec:
      terminationGracePeriodSeconds: 40  # above drain_seconds
      containers:
        - name: kingclaw
          env:
            - {name: KINGCLAW_LISTEN, value: "0.0.0.0:8080"}
          ports:
            - {name: metrics, containerPort: 8080}
          startupProbe: {httpGet: {path: /livez, port: metrics}, periodSeconds: 2, failureThreshold: 90}
          livenessProbe: {httpGet: {path: /livez, port: metrics}, periodSeconds: 20, timeoutSeconds: 10}
          readinessProbe: {httpGet: {path: /readyz, port: metrics}, periodSeconds: 10, timeoutSeconds: 5}
