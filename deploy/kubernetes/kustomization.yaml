# The four services. Kafka, PostgreSQL, KEDA and the Secret `loadbay` are yours to provide.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: loadbay
resources: [intake, decode, orchestrator, loader]

images:
  - {name: loadbay, newName: registry.example.com/loadbay, newTag: 0.1.0}

configMapGenerator:
  - name: loadbay
    literals:
      - LOADBAY_KAFKA_BOOTSTRAP=kafka.kafka.svc.cluster.local:9092
