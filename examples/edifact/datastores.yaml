datastores:
  - name: edifact_segment
