# Run ../make-secrets first.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
secretGenerator:
  - {name: database, envs: [database.env]}
  - {name: nats, envs: [nats.env]}
  - {name: agents, envs: [agents.env]}
  - {name: ceo, envs: [ceo.env]}
  - {name: discord, envs: [discord.env]}
  - {name: memory, envs: [memory.env]}
