# What the four services have in common. Each adds its name as a suffix and as a label.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [deployment.yaml, disruption-budget.yaml]
