apiVersion: v1
kind: Service
metadata:
  name: loadbay
spec:
  selector: {app.kubernetes.io/name: loadbay}
  ports:
    - {name: http, port: 80, targetPort: http}
