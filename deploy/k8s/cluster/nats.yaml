apiVersion: apps/v1
kind: StatefulSet
metadata: {name: nats, namespace: kingclaw}
spec:
  template:
    spec:
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: {matchLabels: {app.kubernetes.io/name: nats}}
      containers:
        - name: nats
          args: [--config, /etc/nats/cluster.conf]
          env:
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: ROUTES
              value: >-
                ["nats://route:$(NATS_PASSWORD_ROUTE)@nats-0.nats-peers:6222",
                "nats://route:$(NATS_PASSWORD_ROUTE)@nats-1.nats-peers:6222",
                "nats://route:$(NATS_PASSWORD_ROUTE)@nats-2.nats-peers:6222"]
