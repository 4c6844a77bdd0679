apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../service]
nameSuffix: -decode
labels:
  - {pairs: {app.kubernetes.io/component: decode}, includeSelectors: true}
replicas:
  - {name: loadbay, count: 2}
