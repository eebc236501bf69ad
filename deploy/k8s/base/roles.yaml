# One Deployment for each role. For a role of your own, copy one. Roles hired in chat run in agent-ceo.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: agent-ads-analyst
  labels: {app.kubernetes.io/name: kingclaw, app.kubernetes.io/component: role}
spec:
  selector: {matchLabels: {app.kubernetes.io/instance: agent-ads-analyst}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: kingclaw, app.kubernetes.io/component: role, app.kubernetes.io/instance: agent-ads-analyst}
    spec:
      containers: [{name: kingclaw, args: [serve, "agent:ads_analyst"]}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: agent-bearish-researcher
  labels: {app.kubernetes.io/name: kingclaw, app.kubernetes.io/component: role}
spec:
  selector: {matchLabels: {app.kubernetes.io/instance: agent-bearish-researcher}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: kingclaw, app.kubernetes.io/component: role, app.kubernetes.io/instance: agent-bearish-researcher}
    spec:
      containers: [{name: kingclaw, args: [serve, "agent:bearish_researcher"]}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: agent-bullish-researcher
  labels: {app.kubernetes.io/name: kingclaw, app.kubernetes.io/component: role}
spec:
  selector: {matchLabels: {app.kubernetes.io/instance: agent-bullish-researcher}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: kingclaw, app.kubernetes.io/component: role, app.kubernetes.io/instance: agent-bullish-researcher}
    spec:
      containers: [{name: kingclaw, args: [serve, "agent:bullish_researcher"]}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: agent-ceo
  labels: {app.kubernetes.io/name: kingclaw, app.kubernetes.io/component: role}
spec:
  selector: {matchLabels: {app.kubernetes.io/instance: agent-ceo}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: kingclaw, app.kubernetes.io/component: role, app.kubernetes.io/instance: agent-ceo}
    spec:
      containers: [{name: kingclaw, args: [serve, "agent:ceo"]}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: agent-copywriter
  labels: {app.kubernetes.io/name: kingclaw, app.kubernetes.io/component: role}
spec:
  selector: {matchLabels: {app.kubernetes.io/instance: agent-copywriter}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: kingclaw, app.kubernetes.io/component: role, app.kubernetes.io/instance: agent-copywriter}
    spec:
      containers: [{name: kingclaw, args: [serve, "agent:copywriter"]}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: agent-creative
  labels: {app.kubernetes.io/name: kingclaw, app.kubernetes.io/component: role}
spec:
  selector: {matchLabels: {app.kubernetes.io/instance: agent-creative}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: kingclaw, app.kubernetes.io/component: role, app.kubernetes.io/instance: agent-creative}
    spec:
      containers: [{name: kingclaw, args: [serve, "agent:creative"]}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: agent-data-analyst
  labels: {app.kubernetes.io/name: kingclaw, app.kubernetes.io/component: role}
spec:
  selector: {matchLabels: {app.kubernetes.io/instance: agent-data-analyst}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: kingclaw, app.kubernetes.io/component: role, app.kubernetes.io/instance: agent-data-analyst}
    spec:
      containers: [{name: kingclaw, args: [serve, "agent:data_analyst"]}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: agent-engineer
  labels: {app.kubernetes.io/name: kingclaw, app.kubernetes.io/component: role}
spec:
  selector: {matchLabels: {app.kubernetes.io/instance: agent-engineer}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: kingclaw, app.kubernetes.io/component: role, app.kubernetes.io/instance: agent-engineer}
    spec:
      containers: [{name: kingclaw, args: [serve, "agent:engineer"]}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: agent-finance-researcher
  labels: {app.kubernetes.io/name: kingclaw, app.kubernetes.io/component: role}
spec:
  selector: {matchLabels: {app.kubernetes.io/instance: agent-finance-researcher}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: kingclaw, app.kubernetes.io/component: role, app.kubernetes.io/instance: agent-finance-researcher}
    spec:
      containers: [{name: kingclaw, args: [serve, "agent:finance_researcher"]}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: agent-market-researcher
  labels: {app.kubernetes.io/name: kingclaw, app.kubernetes.io/component: role}
spec:
  selector: {matchLabels: {app.kubernetes.io/instance: agent-market-researcher}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: kingclaw, app.kubernetes.io/component: role, app.kubernetes.io/instance: agent-market-researcher}
    spec:
      containers: [{name: kingclaw, args: [serve, "agent:market_researcher"]}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: agent-market-structure-researcher
  labels: {app.kubernetes.io/name: kingclaw, app.kubernetes.io/component: role}
spec:
  selector: {matchLabels: {app.kubernetes.io/instance: agent-market-structure-researcher}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: kingclaw, app.kubernetes.io/component: role, app.kubernetes.io/instance: agent-market-structure-researcher}
    spec:
      containers: [{name: kingclaw, args: [serve, "agent:market_structure_researcher"]}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: agent-quant-engineer
  labels: {app.kubernetes.io/name: kingclaw, app.kubernetes.io/component: role}
spec:
  selector: {matchLabels: {app.kubernetes.io/instance: agent-quant-engineer}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: kingclaw, app.kubernetes.io/component: role, app.kubernetes.io/instance: agent-quant-engineer}
    spec:
      containers: [{name: kingclaw, args: [serve, "agent:quant_engineer"]}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: agent-quant-strategist
  labels: {app.kubernetes.io/name: kingclaw, app.kubernetes.io/component: role}
spec:
  selector: {matchLabels: {app.kubernetes.io/instance: agent-quant-strategist}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: kingclaw, app.kubernetes.io/component: role, app.kubernetes.io/instance: agent-quant-strategist}
    spec:
      containers: [{name: kingclaw, args: [serve, "agent:quant_strategist"]}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: agent-reviewer
  labels: {app.kubernetes.io/name: kingclaw, app.kubernetes.io/component: role}
spec:
  selector: {matchLabels: {app.kubernetes.io/instance: agent-reviewer}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: kingclaw, app.kubernetes.io/component: role, app.kubernetes.io/instance: agent-reviewer}
    spec:
      containers: [{name: kingclaw, args: [serve, "agent:reviewer"]}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: agent-secretary
  labels: {app.kubernetes.io/name: kingclaw, app.kubernetes.io/component: role}
spec:
  selector: {matchLabels: {app.kubernetes.io/instance: agent-secretary}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: kingclaw, app.kubernetes.io/component: role, app.kubernetes.io/instance: agent-secretary}
    spec:
      containers: [{name: kingclaw, args: [serve, "agent:secretary"]}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: agent-strategy-director
  labels: {app.kubernetes.io/name: kingclaw, app.kubernetes.io/component: role}
spec:
  selector: {matchLabels: {app.kubernetes.io/instance: agent-strategy-director}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: kingclaw, app.kubernetes.io/component: role, app.kubernetes.io/instance: agent-strategy-director}
    spec:
      containers: [{name: kingclaw, args: [serve, "agent:strategy_director"]}]
