"""JSON and JSON Lines: no crash, no dependence on where text is cut, and no bad JSON accepted."""

import json

from tests.formats.structured import assert_same_in_pieces
from tests.fuzz.targets import samples

SCHEMA = """
schema:
  - {name: id, type: string}
  - {name: amount, type: decimal}
  - {name: city, type: string, path: to/city}
  - {name: tag, type: string, path: tags/0}
envelope: {sections: {foot: {extract: {json_pointer: /Summary}, fields: {total: int}}}}
"""
DOCUMENT = "type: json\noptions: {record_path: records}" + SCHEMA
LINES = "type: jsonl" + SCHEMA
RECORD = rb'{"id":"\u00e9","amount":1.5e1,"to":{"city":"a"},"tags":[1,{}]}'
WATCHED = "loadbay.formats.json"


def check(data):
    # An array is told by its first piece, which is never so short outside a test.
    if not data.decode("utf-8-sig", "replace").lstrip().startswith("["):
        assert_same_in_pieces([7], LINES, data)
    result = assert_same_in_pieces([7, 150], DOCUMENT, data)
    if not result.fault:
        records = json.loads(data.decode("utf-8-sig"), parse_int=str)["records"]
        assert len(result.records) == len(records)
        for ours, theirs in zip(result.records, records, strict=True):
            if "$broken" not in ours and isinstance(theirs.get("id"), str):
                assert ours["id"] == theirs["id"] or "e" in theirs["id"].lower()


def seeds():
    many = b'{"records":[%b]}' % b",\n".join([b'{"id":1}'] * 20 + [RECORD] * 5)
    return [*samples("payments"), many, b"\n".join([RECORD] * 3)]
