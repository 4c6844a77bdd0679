from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime
from decimal import Decimal as D
from pathlib import Path

import polars as pl
import pytest

from loadbay.diagnostics.findings import Findings
from loadbay.schema.checks import CellReader, Spelling
from loadbay.schema.columns import FAULTS, ROW
from loadbay.schema.conventions import Conventions
from loadbay.schema.faults import worded
from loadbay.schema.inline import InlineField, inline_field
from loadbay.schema.types import RecordType
from loadbay.schema.xsd.files import load_schema
from tests.schema.schemas import field_of, inline, read, restriction, text_frame

CALL_LOG = Path("examples/call-log")
TYPE, RANGE, DIGITS = "WRONG_TYPE", "OUT_OF_RANGE", "TOO_MANY_DIGITS"
BOUNDS, CHOICE, LENGTH = "OUT_OF_BOUNDS", "NOT_IN_ENUMERATION", "WRONG_LENGTH"


def utc(*parts):
    return datetime(*parts, tzinfo=UTC)


def test_the_bad_sample_names_each_bad_cell():
    findings = Findings()
    record = load_schema(CALL_LOG, "schemas/cdr", findings).record_type(None, None, findings)
    text = pl.read_csv(CALL_LOG / "sample/call-logs-with-a-bad-row.csv", infer_schema=False)
    frame = text_frame(text.to_dict()).with_columns(pl.lit(7).alias("$line"))
    valid, faults = CellReader(record, {}, Spelling.TABULAR).read(frame)
    assert valid.columns == [*record.schema, ROW, "$line"]
    assert valid.select(ROW, "chargeAmount").rows() == [(0, D("1.525")), (4, D("2.375"))]
    assert faults.schema == FAULTS
    assert faults.select(ROW, "field", "value", "code").rows() == [
        (1, "msisdn", "4155550999", "PATTERN_MISMATCH"),
        (2, "startTime", "yesterday", TYPE),
        (3, "direction", "sideways", CHOICE),
    ]


CASES = [
    (
        "decimal",
        {"fractionDigits": 2},
        {
            "0.005": DIGITS,
            "1.500": D("1.5"),
            "+.5": D("0.5"),
            "5.": D(5),
            "1e3": TYPE,
            ".": TYPE,
            "1,5": TYPE,
        },
    ),
    (
        "decimal",
        {"totalDigits": 4, "fractionDigits": 2},
        {
            "0012.5000": D("12.5"),
            "0.00000000": D(0),
            "1." + "9" * 30: DIGITS,
            "1234": D(1234),
            "123.45": DIGITS,
            "0" * 90 + "1." + "0" * 90: D(1),
        },
    ),
    ("decimal", {"totalDigits": 18, "fractionDigits": 17}, {"1500.25": D("1500.25")}),
    ("decimal", {}, {"9" * 20: D("9" * 20), "9" * 21: RANGE, "0." + "0" * 18 + "1": RANGE}),
    (
        "decimal",
        {"maxExclusive": "100"},
        {
            "99.999": D("99.999"),
            "100.0": BOUNDS,
            "9" * 50: BOUNDS,
            "-" + "9" * 50: RANGE,
            "1" * 2000: RANGE,
        },
    ),
    ("decimal", {"minInclusive": "0.005", "fractionDigits": 2}, {"0.01": D("0.01"), "0": BOUNDS}),
    ("integer", {}, {"9" * 38: D("9" * 38), "9" * 39: RANGE, "1.0": TYPE, "1_0": TYPE, "٣": TYPE}),
    (
        "int",
        {},
        {
            "+007": 7,
            " 5 ": 5,
            "2147483648": BOUNDS,
            "9" * 30: BOUNDS,
            "-": TYPE,
            "": "REQUIRED",
            " ": "REQUIRED",
            None: "REQUIRED",
        },
    ),
    ("unsignedLong", {}, {str(2**64 - 1): D(2**64 - 1), str(2**64): BOUNDS}),
    (
        "double",
        {},
        {
            "1.5e3": 1500.0,
            "-INF": float("-inf"),
            "inf": TYPE,
            "1e": TYPE,
            "1e999": RANGE,
            "1e-999": RANGE,
            "0e-999": 0.0,
        },
    ),
    ("float", {"maxInclusive": "1.1"}, {"1.1": 1.1, "1.2": BOUNDS, "NaN": BOUNDS}),
    ("boolean", {}, {"true": True, "0": False, " 1": True, "yes": TYPE}),
    (
        "date",
        {},
        {
            "2024-02-29": date(2024, 2, 29),
            "0001-01-01Z": date.min,
            "2100-02-29": TYPE,
            "24-02-01": TYPE,
            "2026-04-31": TYPE,
            "12000-02-29": RANGE,
            "-0044-03-15": RANGE,
            "2026-01-05+01:00": RANGE,
        },
    ),
    (
        "dateTime",
        {},
        {
            "2026-06-01T09:00:00+05:30": utc(2026, 6, 1, 3, 30),
            "2026-06-01T09:00:00.1200000-00:30": utc(2026, 6, 1, 9, 30, 0, 120_000),
            "2026-12-31T24:00:00Z": utc(2027, 1, 1),
            "2026-12-31T23:59:60Z": TYPE,
            "2026-02-30T00:00:00Z": TYPE,
            "2026-06-01_09:00:00Z": TYPE,
            "2026-06-01T09:00:00+15:00": TYPE,
            "2026-06-01T09:00:00": RANGE,
            "2026-06-01T09:00:00.1234567Z": RANGE,
            "9999-12-31T23:00:00-05:00": RANGE,
        },
    ),
    (
        "dateTime",
        {"minInclusive": "2026-01-01T00:00:00"},
        {"2026-01-01T13:00:00Z": BOUNDS, "2026-01-01T15:00:00Z": utc(2026, 1, 1, 15)},
    ),
    (
        "time",
        {"maxInclusive": "12:00:00Z"},
        {" 13:00:00+02:00": "13:00:00+02:00", "13:00:00Z": BOUNDS, "9h00": TYPE},
    ),
    ("duration", {"maxInclusive": "P30D"}, {"PT720H": "PT720H", "P1M": BOUNDS, "PT": TYPE}),
    ("gMonthDay", {}, {"--02-29": "--02-29", "--02-30": TYPE}),
    ("hexBinary", {"enumeration": "0aFF"}, {"0Aff": "0Aff", "0A": CHOICE, "0": TYPE}),
    ("base64Binary", {"length": 2}, {"YW I=": "YW I=", "YWJj": LENGTH, "!!!!": TYPE}),
    ("base64Binary", {"enumeration": "YWJj"}, {"YWJj ": "YWJj", "YQ==": CHOICE}),
    ("time", {"minInclusive": "13:20:00"}, {"14:00:00": "14:00:00", "23:00:00Z": BOUNDS}),
    ("anyURI", {}, {"a:b#c": "a:b#c", "%zz": TYPE, "#a#b": TYPE}),
    ("QName", {"maxLength": 1}, {"a:bc": "a:bc", "a:b:c": TYPE}),
    ("NMTOKENS", {"maxLength": 2}, {"a  b": "a b", "a b c": LENGTH, "a ?": TYPE}),
    ("string", {"maxLength": 3}, {" a ": " a ", "中中中": "中中中", "abcd": LENGTH, "a\0": RANGE}),
    ("string", {"pattern": ".+"}, {" a b ": "a b", "a\nb": "PATTERN_MISMATCH", "a\0": RANGE}),
    ("string", {"enumeration": "A"}, {"A\t": "A", "a": CHOICE}),
    ("token", {}, {" a \t b": "a b", "a\u00a0": "a\u00a0"}),
]


@pytest.mark.parametrize(("base", "facets", "expected"), CASES)
def test_cells_alone_and_together(tmp_path, base, facets, expected):
    field = field_of(tmp_path, restriction(f"xs:{base}", facets.items()))
    assert dict(zip(expected, read(field, list(expected)), strict=True)) == expected
    assert read(field, list(expected)[:1]) == list(expected.values())[:1]
    assert read(field, []) == []


def test_a_late_fraction_is_kept_exactly():
    assert read(inline("decimal", scale=5), ["7"] * 2000 + ["0.00375"])[-1] == D("0.00375")
    assert read(inline("decimal", scale=2), ["7", "0.005"]) == [D(7), DIGITS]


@pytest.mark.parametrize(
    ("spelling", "text", "number"),
    [
        (Spelling.TABULAR, [None, None, " ", " 5"], [None, None, None, 5]),
        (Spelling.JSON, [None, "", " ", " 5"], [None, TYPE, TYPE, TYPE]),
        (Spelling.XML, [None, "", " ", " 5"], [None, TYPE, TYPE, 5]),
    ],
)
def test_blanks_and_emptiness(spelling, text, number):
    cells = [None, "", " ", " 5"]
    assert read(inline("string", optional=True), cells, spelling) == text
    assert read(inline("int", optional=True), cells, spelling) == number


def test_lists_and_unions_compare_by_value(tmp_path):
    definitions = (
        restriction("xs:int", [("maxInclusive", 9)], "Digit")
        + restriction("xs:token", [("enumeration", "n/a")], "Gap")
        + '<xs:simpleType name="Either"><xs:union memberTypes="Digit xs:date Gap"/></xs:simpleType>'
        + '<xs:simpleType name="Many"><xs:list itemType="Either"/></xs:simpleType>'
    )
    either = field_of(tmp_path, restriction("Either"), definitions)
    assert read(either, ["09", "10", "n/a", "2026-02-30"]) == ["09", TYPE, "n/a", TYPE]
    many = field_of(tmp_path, restriction("Many", [("enumeration", "1 n/a")]), definitions)
    cells, expected = ["+01  n/a", "n/a 1", "1 x"], ["+01 n/a", CHOICE, TYPE]
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(read, [many] * 8, [cells] * 8)) == [expected] * 8


@pytest.mark.parametrize(
    ("field", "conventions", "cell", "message"),
    [
        (inline("int"), {}, None, "The field 'v' is required, but has no value."),
        (
            inline("string"),
            {},
            "a\0b",
            "The value 'a␀b' of 'v' has a NUL character, which cannot be stored.",
        ),
        (
            inline("string", max_length=1),
            {},
            "x" * 9999,
            f"The value '{'x' * 60}…' of 'v' must have at most 1 character.",
        ),
        (
            inline("decimal"),
            {},
            "1,5",
            (
                "The value '1,5' of 'v' is not a decimal number such as -1234.56. The settings "
                "`decimal_comma`, `grouping` and `overpunch` read other forms, and "
                "`null_markers` lists what means no value."
            ),
        ),
        (
            inline("decimal"),
            {},
            "1" * 21,
            (
                f"The value '{'1' * 21}' of 'v' cannot be stored with 20 digits before the point"
                " and 18 after it."
            ),
        ),
        (
            inline("decimal", scale=2),
            {},
            "0.005",
            (
                "The value '0.005' of 'v' must have at most 2 digits after the point, and is "
                "never rounded."
            ),
        ),
        (
            inline("date_time"),
            {},
            "2026-01-01T00:00:00",
            (
                "The value '2026-01-01T00:00:00' of 'v' has no offset such as Z or +01:00. The "
                "setting `timezone` says where it is."
            ),
        ),
        (
            inline("date_time"),
            {"timezone": "Europe/Paris"},
            "2026-03-29T02:30:00",
            (
                "The value '2026-03-29T02:30:00' of 'v' does not exist, or exists twice, in "
                "Europe/Paris, where the clocks change then."
            ),
        ),
        (
            inline("date"),
            {"date_formats": "%d.%m.%Y"},
            "1/2/26",
            (
                "The value '1/2/26' of 'v' is not a date in the form %d.%m.%Y. The setting "
                "`date_formats` reads other forms, and `null_markers` lists what means no "
                "value."
            ),
        ),
    ],
)
def test_messages(field, conventions, cell, message):
    reader = CellReader(
        RecordType("r", (field,)), {"v": Conventions(**conventions)}, Spelling.TABULAR
    )
    _, faults = reader.read(text_frame({"v": [cell]}))
    assert worded(faults)["message"].to_list() == [message]
    assert "\0" not in (value := faults["value"][0] or "") and len(value) <= 201


def test_every_bad_cell_of_a_row_is_reported_whatever_the_fields_are_called():
    names = ["a*", ".*$", "value", "text", "at"]
    fields = tuple(inline_field(InlineField(name=name, type="int")) for name in names)
    reader = CellReader(RecordType("r", fields), {}, Spelling.TABULAR)
    valid, faults = reader.read(text_frame({name: ["x", "1", "x"] for name in names}))
    assert valid.rows() == [(1, 1, 1, 1, 1, 1)]
    assert list(zip(faults[ROW], faults["field"], strict=True)) == [
        (row, name) for row in (0, 2) for name in names
    ]
