channels:
  - name: sepa-payments
    transport: http
    ack-mode: on-complete
    auth:
      scheme: apikey
      apikey:
        value: env:SEPA_PAYMENTS_API_KEY
