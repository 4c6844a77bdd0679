# Stores every segment of any EDIFACT message. The reader itself checks UNT, UNE and UNZ.
pipeline:
  name: edifact
  channel: edifact

nodes:
  - type: source
    name: segments
    config:
      type: edifact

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
      store: edifact_segment
      key: [sender, receiver, prepared, interchange, position]
