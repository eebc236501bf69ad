# This folder is the company's home. For Kubernetes, list each file twice below: a ConfigMap has no folders.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
configMapGenerator:
  - {name: settings, envs: [settings.env]}
  - name: company
    files:
      - company.toml
      # - roles.creative.toml=roles/creative.toml
patches:
  - target: {labelSelector: app.kubernetes.io/name=kingclaw, kind: Deployment}
    patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: each}
      spec:
        template:
          spec:
            volumes:
              - name: company
                configMap:
                  name: company
                  items:
                    - {key: company.toml, path: company.toml}
                    # - {key: roles.creative.toml, path: roles/creative.toml}
