name: sepa-payments
version: 1.0.0
