"""Sources that several tests and fuzz targets read."""

TWO_WIDTHS = """
    type: fixed-width
    options:
      fields: [{name: item, width: 6}, {name: qty, width: 3}]
      unit: %s
    schema: [{name: item, type: string}, {name: qty, type: int}]
"""

_ORDERS = """
    schema:
      - {name: id, type: int}
      - {name: amount, type: decimal, scale: 2}
      - {name: note, type: string}
    envelope:
      sections:
        head: {extract: {record_type: head}, fields: {run: string}}
        order:
          each: {record_type: open, until: close}
          fields: {customer: string}
          sections:
            total: {extract: {record_type: close}, fields: {count: int}}
"""
ORDERS_CSV = (
    _ORDERS
    + """
    type: csv
    options:
      records:
        - {name: head, tag: H, fields: [null, run]}
        - {name: open, tag: O, fields: [null, customer]}
        - {name: item, tag: D, fields: [null, id, amount]}
        - {name: remark, tag: R, fields: [null, id, note]}
        - {name: close, tag: C, fields: [null, count]}
        - {name: comment, tag: "#", skip: true}
"""
)
ORDERS_FIXED_WIDTH = (
    _ORDERS
    + """
    type: fixed-width
    options:
      filler: "9"
      unit: bytes
      records:
        - {name: head, tag: H, fields: [{name: run, start: 2, width: 7}]}
        - {name: open, tag: O, fields: [{name: customer, start: 2, width: 7}]}
        - name: item
          tag: D
          fields: [&id {name: id, start: 2, width: 2}, {name: amount, width: 5}]
        - {name: remark, tag: R, fields: [*id, {name: note, width: 5}]}
        - {name: close, tag: C, fields: [{name: count, start: 2, width: 7}]}
        - {name: comment, tag: "#", skip: true}
"""
)
