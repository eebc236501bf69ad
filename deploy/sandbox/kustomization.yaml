# Lets the roles' pods make a sandbox for commands. It loosens them: read docs/operator/sandbox.md first.
# Add `components: [../../sandbox]` to your overlay. It needs Kubernetes 1.33, and user namespaces on the nodes.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: Namespace}
    patch: '- {op: replace, path: /metadata/labels/pod-security.kubernetes.io~1enforce, value: privileged}'
  - target: {kind: Deployment, labelSelector: app.kubernetes.io/component=role}
    patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: each}
      spec:
        template:
          spec:
            hostUsers: false  # which an unmasked /proc requires
            containers:
              - name: kingclaw
                securityContext:
                  procMount: Unmasked  # or the kernel refuses the sandbox a /proc of its own
                  seccompProfile: {type: Unconfined}  # the default refuses new namespaces
                  appArmorProfile: {type: Unconfined}  # the default refuses mounts
                resources: {limits: {memory: 4608Mi}}  # with room for one command at the default limits
