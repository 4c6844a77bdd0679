channels:
  - name: nacha
    transport: http
    ack-mode: on-complete
    auth:
      scheme: apikey
      apikey:
        value: env:NACHA_API_KEY
