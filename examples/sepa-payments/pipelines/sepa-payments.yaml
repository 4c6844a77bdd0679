# Stores the credit transfers of a pain.001 file, once its counts and control sums agree.
# Paths have no prefix, so they match the namespace of every version.
pipeline:
  name: sepa-payments
  channel: sepa-payments

nodes:
  - type: source
    name: transfers
    config:
      type: xml
      options:
        # Version 2 names the message's element after itself.
        record_path: /Document/CstmrCdtTrfInitn|pain.001.001.02/PmtInf/CdtTrfTxInf
      envelope:
        sections:
          header:
            extract: {xml_path: /Document/CstmrCdtTrfInitn|pain.001.001.02/GrpHdr}
            fields:
              message_id: {type: string, path: MsgId}
              # Text, because many files give a local time and no zone.
              created: {type: string, path: CreDtTm}
              transfers: {type: int, path: NbOfTxs}
              control_sum: {type: decimal, path: CtrlSum}
          payment:
            each: {xml_path: /Document/CstmrCdtTrfInitn|pain.001.001.02/PmtInf}
            fields:
              id: {type: string, path: PmtInfId}
              method: {type: string, path: PmtMtd}
              transfers: {type: int, path: NbOfTxs}
              control_sum: {type: decimal, path: CtrlSum}
              # From version 8 on, this is a date or a time inside a further element.
              execution: {type: string, path: ReqdExctnDt}
              execution_date: {type: string, path: ReqdExctnDt/Dt}
              execution_time: {type: string, path: ReqdExctnDt/DtTm}
              debtor: {type: string, path: Dbtr/Nm}
              iban: {type: string, path: DbtrAcct/Id/IBAN}
              other_account: {type: string, path: DbtrAcct/Id/Othr/Id}
              bic: {type: string, path: DbtrAgt/FinInstnId/BIC}
              bicfi: {type: string, path: DbtrAgt/FinInstnId/BICFI}
            controls:
              - $doc.payment.transfers == null or count(*) == $doc.payment.transfers
              - >-
                $doc.payment.control_sum == null
                or sum(instructed ?? equivalent) == $doc.payment.control_sum
      schema:
        - {name: end_to_end_id, type: string, optional: true, path: PmtId/EndToEndId}
        - {name: instruction_id, type: string, optional: true, path: PmtId/InstrId}
        - {name: instructed, type: decimal, scale: 5, optional: true, path: Amt/InstdAmt}
        - {name: instructed_currency, type: string, optional: true, path: Amt/InstdAmt/@Ccy}
        - {name: equivalent, type: decimal, scale: 5, optional: true, path: Amt/EqvtAmt/Amt}
        - {name: equivalent_currency, type: string, optional: true, path: Amt/EqvtAmt/Amt/@Ccy}
        - {name: transfer_currency, type: string, optional: true, path: Amt/EqvtAmt/CcyOfTrf}
        - {name: creditor, type: string, optional: true, path: Cdtr/Nm}
        - {name: iban, type: string, optional: true, path: CdtrAcct/Id/IBAN}
        - {name: other_account, type: string, optional: true, path: CdtrAcct/Id/Othr/Id}
        - {name: bic, type: string, optional: true, path: CdtrAgt/FinInstnId/BIC}
        - {name: bicfi, type: string, optional: true, path: CdtrAgt/FinInstnId/BICFI}
        # SEPA allows one line. Further ones, which ISO 20022 allows, are named in a warning.
        - {name: remittance, type: string, optional: true, path: "RmtInf/Ustrd[1]"}
      controls:
        - count(*) == $doc.header.transfers
        - $doc.header.control_sum == null or sum(instructed ?? equivalent) == $doc.header.control_sum
        - sum(if (instructed ?? equivalent) == null then 1 else 0) == 0

  - type: transform
    name: to_transfer
    input: transfers
    config:
      cxl: |
        emit message_id = $doc.header.message_id
        emit created = $doc.header.created
        emit position = $source.row
        emit payment_id = $doc.payment.id
        emit method = $doc.payment.method
        emit execution = $doc.payment.execution ?? $doc.payment.execution_date ?? $doc.payment.execution_time
        emit debtor = $doc.payment.debtor
        emit debtor_account = $doc.payment.iban ?? $doc.payment.other_account
        emit debtor_bic = $doc.payment.bic ?? $doc.payment.bicfi
        emit end_to_end_id = end_to_end_id
        emit instruction_id = instruction_id
        emit amount = instructed ?? equivalent
        emit currency = instructed_currency ?? equivalent_currency
        emit transfer_currency = instructed_currency ?? transfer_currency
        emit creditor = creditor
        emit creditor_account = iban ?? other_account
        emit creditor_bic = bic ?? bicfi
        emit remittance = remittance

  # An end-to-end id cannot be the key: senders repeat it, or write NOTPROVIDED.
  - type: sink
    name: save
    input: to_transfer
    config:
      store: credit_transfer
      key: [message_id, created, position]
