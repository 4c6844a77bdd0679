# The four services. Kafka, PostgreSQL, KEDA and the Secret `loadbay` are yours to provide.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: loadbay
resources: [intake, decode, orchestrator, loader]

images:
  - {name: loadbay, newName: registry.example.com/loadbay, newTag: 0.2.0}

configMapGenerator:
  - name: loadbay
    literals:
      - LOADBAY_KAFKA_BOOTSTRAP=kafka.kafka.svc.cluster.local:9092
      # Below the spool's sizeLimit, past which a pod is evicted.
      - LOADBAY_SPOOL_BYTES=50000000000
      # With intake's preStop, within terminationGracePeriodSeconds.
      - LOADBAY_STOP_SECONDS=50
