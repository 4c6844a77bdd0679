# Stores every segment of any X12 message. The reader itself checks SE, GE and IEA.
pipeline:
  name: x12
  channel: x12

nodes:
  - type: source
    name: segments
    config:
      type: x12
      envelope:
        sections:
          transaction:
            each: {segment: ST, until: SE}
            fields:
              kind: {type: string, path: ST01}
            sections:
              totals:
                extract: {segment: CTT}
                fields:
                  lines: {type: int, path: CTT01}
            controls:
              # An invoice or an order may also count its line items.
              - >-
                $doc.totals.lines == null
                or not $doc.transaction.kind.is_in("810", "850")
                or sum(if tag.is_in("IT1", "PO1") then 1 else 0) == $doc.totals.lines

  - type: transform
    name: keyed
    input: segments
    config:
      cxl: |
        emit sender = sender ?? ""
        emit receiver = receiver ?? ""
        emit prepared = prepared ?? ""
        emit interchange = interchange ?? ""
        emit position = position
        emit functional_group = group
        emit message = message
        emit message_type = message_type
        emit tag = tag
        emit elements = elements

  # Control numbers are unique only between two partners, and come round again in time.
  - type: sink
    name: save
    input: keyed
    config:
      store: x12_segment
      key: [sender, receiver, prepared, interchange, position]
