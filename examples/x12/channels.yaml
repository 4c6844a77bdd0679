channels:
  - name: x12
    transport: http
    ack-mode: on-complete
    auth:
      scheme: apikey
      apikey:
        value: env:X12_API_KEY
