apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: loadbay
spec:
  scaleTargetRef: {name: loadbay-loader}
  minReplicaCount: 1
  maxReplicaCount: 8  # One for each partition (LOADBAY_KAFKA_PARTITIONS).
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        # Each change of replicas pauses the others briefly, so a lull must last to count.
        scaleDown: {stabilizationWindowSeconds: 300}
  triggers:
    - type: kafka
      metadata:
        bootstrapServersFromEnv: LOADBAY_KAFKA_BOOTSTRAP
        consumerGroup: loadbay.loader
        topic: loadbay.entries
        offsetResetPolicy: earliest
        # A busy channel's lag stays near LOADBAY_CHUNKS_IN_FLIGHT (16), which asks for four.
        lagThreshold: "4"
