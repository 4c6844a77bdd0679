datastores:
  - name: credit_transfer
