datastores:
  - name: ach_batch
  - name: ach_entry
  - name: ach_addenda
