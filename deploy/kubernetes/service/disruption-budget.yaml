apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: loadbay
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: loadbay}
