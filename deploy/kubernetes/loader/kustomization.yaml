apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../service, scaling.yaml]
nameSuffix: -loader
labels:
  - {pairs: {app.kubernetes.io/component: loader}, includeSelectors: true}
