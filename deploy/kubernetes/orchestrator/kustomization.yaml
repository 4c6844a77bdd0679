apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../service]
nameSuffix: -orchestrator
labels:
  - {pairs: {app.kubernetes.io/component: orchestrator}, includeSelectors: true}
replicas:
  - {name: loadbay, count: 2}
