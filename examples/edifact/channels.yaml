channels:
  - name: edifact
    transport: http
    ack-mode: on-complete
    auth:
      scheme: apikey
      apikey:
        value: env:EDIFACT_API_KEY
