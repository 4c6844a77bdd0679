apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../service, service.yaml]
nameSuffix: -intake
labels:
  - {pairs: {app.kubernetes.io/component: intake}, includeSelectors: true}
replicas:
  - {name: loadbay, count: 2}
patches:
  # It keeps answering until the Service has stopped sending it requests.
  - target: {kind: Deployment}
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/lifecycle
        value: {preStop: {exec: {command: [sleep, "5"]}}}
