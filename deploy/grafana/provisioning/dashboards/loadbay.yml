apiVersion: 1
providers:
  - name: Loadbay
    type: file
    options:
      path: $DASHBOARDS_DIR
