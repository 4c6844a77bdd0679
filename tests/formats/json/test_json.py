import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.formats import support
from tests.formats.structured import assert_same_in_pieces, compiled, read

ONE = "type: json\nschema: [{name: a, type: string, optional: true}]\n"
LINES = ONE.replace("json", "jsonl")
UNDER = ONE + "options: {record_path: data.items}\n"
NESTED = """
type: json
schema:
  - {name: id, type: string}
  - {name: city, type: string, path: to/address/city}
  - {name: second, type: string, path: "tags[1]"}
"""
BATCHES = """
type: json
options: {record_path: /batches/*/entries}
schema: [{name: a, type: string}]
envelope:
  sections:
    foot: {extract: {json_pointer: /foot}, fields: {total: int}}
    sender: {extract: {json_pointer: /from}, fields: {name: {type: string, path: .}}}
    batch:
      each: {json_pointer: /batches/*}
      fields: {id: string}
      sections:
        sums: {extract: {json_pointer: /batches/*/sums}, fields: {count: int}}
"""
PADDING = ',{"a":"x"}' * 40  # Enough records for them to be read in runs.


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ("12345678901234567.89", "12345678901234567.89"),
        ("1.10", "1.10"),
        ("9" * 5000, "9" * 5000),
        ("1e3", "1000"),
        ("-12.5E-3", "-0.0125"),
        ("1e999999999", "1e999999999"),
        ("true", "true"),
        ("null", None),
        ('"null"', "null"),
        ('"1e3"', "1e3"),
        ('""', ""),
        (r'" a\"\n\u00e9\ud83d\ude00\\ud800"', ' a"\né😀\\ud800'),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_value_is_read_as_it_is_written(value, text):
    assert read(ONE, f'[{{"a": {value} }}]').records == [{"a": text, "$line": 1}]
    assert read(ONE, f'[{{}}{PADDING},{{"a":{value}}}{PADDING}]').column("a")[41] == text
    assert read(LINES, f'{{"a": {value}}}').column("a") == [text]


@pytest.mark.parametrize(
    ("record", "why"),
    [
        ('{"a":1,"a":2}', "The key 'a' is repeated."),
        (r'{"a":null,"\u0061":2}', "The key 'a' is repeated."),
        ('{"a":{"b":1}}', "'a' should be one value, not an object or an array."),
        ('{"a":[]}', "'a' should be one value, not an object or an array."),
        (r'{"a":"\ud800"}', "A string has half of a surrogate pair, which is no character."),
        (r'{"a":"\udc00\ud800"}', "A string has half of a surrogate pair, which is no character."),
        ('{"A":1}', "'A' is probably meant to be the declared 'a'."),
        ("null", "The record should be an object: null"),
        ("[1]", "The record should be an object: [1]"),
    ],
)
def test_a_misshapen_record_fails_alone(record, why):
    for result in (
        read(ONE, f"[{{}}{PADDING},{record}{PADDING}]"),
        read(LINES, "{}\n" * 41 + record + "\n{}" * 40),
    ):
        assert result.column("$broken") == [None] * 41 + [why] + [None] * 40
        assert not result.fault


@pytest.mark.parametrize(
    ("config", "text", "line", "reason"),
    [
        (ONE, '[{"a":1},\n{"a":', 2, "cut off"),
        (ONE, '[{"a":1},\n{"a":"x', 2, "cut off"),
        (ONE, '[{"a":1}\n', 2, "found the end of the file"),
        (ONE, '[{"a":1}]\n[]', 2, "expected nothing more"),
        (ONE, '[{"a":1},\n]', 2, "expecting value"),
        (ONE, '[\n{"a":NaN}]', 2, "NaN is not a JSON value"),
        (ONE, '[{"a":01}]', 1, "expecting ',' delimiter"),
        (ONE, "// note\n[]", 1, "expected an array, found '/'"),
        (ONE, '{"records":[]}', 1, "The document should be an array"),
        (ONE, b'[\n{"a":"\xe9"}]', 2, "Set `encoding`"),
        (UNDER, '{"data":{"item":[]}}', None, "no array of records at '/data/items'"),
        (UNDER, '{"data":null}', None, "no array of records at '/data/items'"),
        (UNDER, '{"data":{"items":{}}}', 1, "'/data/items' should be an array"),
        (UNDER, '{"data":{"items":[],\n"items":[]}}', 2, "'items' is repeated"),
        (UNDER, '{"data":{"items":[]},"other":[{"b":tru}]}', 1, "expecting value"),
        (BATCHES, '{"batches":[],\n"foot":{"total":[1]}}', 2, "'foot/total' should be one value"),
        (BATCHES, '{"batches":[],\n"foot":7}', 2, "'/foot' should be an object"),
    ],
)
def test_a_faulty_document_is_refused_with_its_line(config, text, line, reason):
    _, found_line, message = read(config, text).fault
    assert found_line == line
    assert reason in message


def test_no_beginning_of_a_document_is_accepted():
    text = '{"data": {"items": [{"a": 1}, {"a": "x"}]}, "n": 12}'
    assert [length for length in range(len(text)) if not read(UNDER, text[:length]).fault] == []


def test_nested_fields_and_undeclared_members():
    result = read(
        NESTED,
        '\ufeff[{"id": 1, "to": {"address": {"city": "Oslo", "zip": 1}}, "tags": ["a", "b"]},\r\n'
        '{"id": 2, "to": null, "x\\"y": {"z": []}},\r{"id": 3, "to": {"address": "Oslo"}}]',
    )
    assert [tuple(record.values()) for record in result.records] == [
        ("1", "Oslo", "b", 1),
        ("2", None, None, 2),
        ("3", None, None, "'to/address' should be an object: \"Oslo\"", 3),
    ]
    assert result.notices == ["""Not declared, and so ignored: 'x"y', 'to/address/zip'."""]


def test_sections_and_groups_come_before_or_after_their_records():
    result = read(
        BATCHES,
        """{"batches": [
          {"entries": [{"a": 1}, {"a": 2}], "id": "A", "sums": {"count": 2}},
          {"id": "B"},
          {"sums": {}, "entries": [{"a": 3}]}
        ], "from": "North", "foot": {"total": 6, "note": "unread"}}""",
    )
    assert result.column("$group.batch") == [0, 0, 2]
    assert {name: [tuple(r.values()) for r in rows] for name, rows in result.sections.items()} == {
        "foot": [("6", 5)],
        "sender": [("North", 5)],
        "batch": [("A", 2, 0), ("B", 3, 1), (None, 4, 2)],
        "sums": [("2", 2, 0), (None, 4, 2)],
    }
    assert result.notices == [
        "There is no array of records at '/batches/*/entries' in 1 of the places where one can be."
    ]


def test_an_array_beside_the_records_is_named():
    result = read(UNDER, '{"data": {"items": [], "refunds": [{"a": 1}], "page": 1}}')
    assert result.notices == ["Not declared, and so ignored: 'refunds'."]


def test_a_bad_line_costs_only_its_own_record():
    result = read(LINES, '{"a":1}\n\n{"a":\n2}\n{"a":3},{"a":4}\r\n {"a":5} ')
    assert result.column("a") == ["1", None, None, None, "5"]
    assert result.column("$line") == [1, 3, 4, 5, 6]
    assert [bool(why) for why in result.column("$broken")] == [False, True, True, True, False]


@pytest.mark.parametrize("two", ['{"a":2} {"a":3}', '{"a":2}{"a":3}'])
def test_as_many_values_as_lines_are_not_one_for_each(two):
    result = read(LINES, f'{{"a":\n1}}\n{two}\n {{"a":4}} \n')
    assert result.column("a") == [None, None, None, "4"]


def test_a_line_can_be_a_section():
    config = LINES + "envelope: {sections: {t: {extract: {json_pointer: /end}, fields: {n: int}}}}"
    result = read(config, '{"a":"end"}\n{"end":{"n":1}}\n')
    assert (result.column("a"), result.sections) == (["end"], {"t": [{"n": "1", "$line": 2}]})


def test_a_whole_number_may_be_written_with_a_point():
    result = read(ONE.replace("string", "int"), '[{"a":40.00},{"a":40.01},{"a":"40.0"},{"a":400}]')
    assert result.column("a") == ["40", "40.01", "40.0", "400"]


def test_a_nul_is_an_issue_with_its_field():
    document = support.read(support.source(ONE), r'[{"a":"ok"},' "\n" r'{"a":"x\u0000y"}]')
    assert document.rows == [("ok",)]
    assert [issue[:3] for issue in document.issues] == [(2, "a", "OUT_OF_RANGE")]


@pytest.mark.parametrize("config", [ONE, LINES])
@pytest.mark.parametrize(
    ("record", "limit"),
    [
        ('{"a":"%s"}' % ("é" * 3000), {"max_record_bytes": 5000}),
        ('{"a":"%s"}' % ("x" * 101), {"max_cell_bytes": 100}),
        ('{"a":1,"b":%s}' % ("[" * 100 + "]" * 100), {"max_nesting_depth": 100}),
        ("[" * 100_000, {"max_nesting_depth": 100}),
    ],
    ids=["record", "cell", "depth", "bomb"],
)
def test_limits(config, record, limit):
    text = f"[{{}}{PADDING},\n{record}{PADDING}]" if config == ONE else f"{{}}\n{record}\n{{}}"
    code, line, message = read(config, text, **limit).fault
    assert (code, line) == ("LIMIT_EXCEEDED", 2)
    assert next(iter(limit)).upper() in message


def test_what_is_not_read_may_be_larger_than_a_record():
    text = json.dumps({"log": {"all": [{"b": 1}] * 500}, "data": {"items": [{"a": 1}]}})
    assert read(UNDER, text, max_record_bytes=100).column("a") == ["1"]


TRICKY = st.sampled_from(['},{"a":', '}, {"a": ', "é😀", "\\", "\n", "]", ":", "\tnull", ""])
RECORDS = st.lists(
    st.fixed_dictionaries(
        {"a": TRICKY | st.none()},
        optional={"b": st.lists(st.fixed_dictionaries({"a": st.integers()}), max_size=3)},
    ),
    max_size=6,
)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(RECORDS, st.sampled_from([None, 1]), st.booleans(), st.integers(1, 400))
def test_results_do_not_depend_on_where_the_text_is_cut(records, indent, escaped, size):
    records *= 12
    text = json.dumps({"data": {"items": records}}, indent=indent, ensure_ascii=escaped)
    result = assert_same_in_pieces([size, 200], UNDER, text)
    starts = [number for number, line in enumerate(text.split("\n"), 1) if line == "   {"]
    assert result.column("a") == [record["a"] for record in records]
    assert result.column("$line") == (starts if indent else [1] * len(records))
    lines = "\r\n".join(json.dumps(record, ensure_ascii=escaped) for record in records)
    assert assert_same_in_pieces([size], LINES, lines).column("a") == result.column("a")


def section(locator, key="extract"):
    return f"envelope:\n  sections:\n    s: {{{key}: {{json_pointer: {locator}}}}}"


@pytest.mark.parametrize(
    ("config", "finding"),
    [
        (
            "type: json\nschema: [{name: a, type: int, path: b/*}]",
            "1:1: E280 The path 'b/*' does not lead to one value.",
        ),
        (
            UNDER + section("/data/items/0"),
            "6:33: E281 '/data/items/0' is among the records, where no section can be.",
        ),
        (
            BATCHES.replace("/batches/*/sums", "/sums"),
            "13:40: E281 '/sums' is outside its group 'batch'.",
        ),
        (
            BATCHES.replace("/foot", "/batches/0"),
            "3:10: E281 An array that is read item by item cannot also be read by index or key.",
        ),
        (
            LINES + section("/g/*", "each"),
            "5:30: E281 's' cannot be found in JSON Lines, where a section is one line.",
        ),
    ],
)
def test_findings(config, finding):
    assert compiled(config) == (None, [f"source.yaml:{finding}"])


@pytest.mark.parametrize("text", ['[{"a":"x"}]', '[\n  {"a":"x"},\n  {"a":"y"}\n]\n'])
def test_an_array_is_not_taken_for_lines(text):
    found = support.read(support.source(LINES), text.encode())
    message = (
        "This is a JSON array, where each line should be one object. "
        "Send JSON Lines, or set `type: json`."
    )
    assert (found.rows, found.faults) == ([], [(1, "MALFORMED", message)])


def test_lines_may_be_arrays_where_fields_have_indexes():
    source = support.source("type: jsonl\nschema: [{name: a, type: string, path: 0/a}]")
    assert support.read(source, b'[{"a":"x"}]\n[{"a":"y"}]\n').rows == [("x",), ("y",)]
