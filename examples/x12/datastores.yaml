datastores:
  - name: x12_segment
