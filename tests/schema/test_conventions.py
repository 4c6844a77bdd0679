import os
import subprocess
import sys
from datetime import UTC, date, datetime
from decimal import Decimal as D
from pathlib import Path

import polars as pl
import pytest
from pydantic import ValidationError

from loadbay.schema.checks import CellReader, Spelling
from loadbay.schema.columns import ROW
from loadbay.schema.conventions import Conventions
from loadbay.schema.faults import worded
from loadbay.schema.inline import InlineField
from loadbay.schema.types import RecordType
from tests.schema.schemas import field_of, inline, read, restriction

TYPE, RANGE = "WRONG_TYPE", "OUT_OF_RANGE"


def utc(*parts):
    return datetime(*parts, tzinfo=UTC)


CASES = [
    (
        "decimal",
        {"implied_decimals": 2},
        {"40725": D("407.25"), "5": D("0.05"), "-5": D("-0.05"), "+5": D("0.05"), "4.5": TYPE},
    ),
    (
        "decimal",
        {"implied_decimals": 2, "overpunch": True},
        {
            "0125{": D("12.50"),
            "0125}": D("-12.50"),
            "0125K": D("-12.52"),
            "J": D("-0.01"),
            "1250": D("12.50"),
            "-12K": TYPE,
        },
    ),
    ("decimal", {"implied_decimals": 2}, {"12D": TYPE}),
    ("int", {"implied_decimals": 2, "overpunch": True}, {"12D": 124, "12M": -124}),
    ("decimal", {"decimal_comma": True}, {"1,5": D("1.5"), "15": D(15), "1.500": TYPE}),
    (
        "decimal",
        {"decimal_comma": True, "grouping": "."},
        {"-1.234,5": D("-1234.5"), "1.500": D(1500), "1.5": TYPE, "0.500": TYPE},
    ),
    (
        "decimal",
        {"decimal_comma": True, "grouping": " "},
        {"1\u202f234,5": D("1234.5"), "1 2": TYPE},
    ),
    (
        "decimal",
        {"grouping": ","},
        {"1,234.5": D("1234.5"), "12,34,567": D(1234567), "1,5": TYPE, "1234,567": TYPE},
    ),
    ("decimal", {"grouping": "."}, {"1.500": TYPE, "15": D(15)}),
    ("int", {"grouping": "."}, {"1.500": 1500, "1.5": TYPE}),
    ("int", {"grouping": "'"}, {"1'000": 1000, "1’000": 1000}),
    ("float", {"decimal_comma": True}, {"1,5E2": 150.0}),
    (
        "bool",
        {"true_words": "Y", "false_words": ["N", "1"]},
        {"Y": True, " N": False, "1": False, "true": True, "y": TYPE},
    ),
    ("int", {"null_markers": ["NULL", "-1"]}, {" NULL": None, "-1": None, "null": TYPE}),
    ("string", {"null_markers": "NA"}, {"NA": None, "na": "na"}),
    (
        "date",
        {"date_formats": "%d.%m.%Y"},
        {
            "1.2.2026": date(2026, 2, 1),
            "2026-02-01": date(2026, 2, 1),
            "01.02.26": TYPE,
            "30.02.2026": TYPE,
        },
    ),
    (
        "date",
        {"date_formats": "%y%m%d", "first_year": 1970},
        {
            "260131": date(2026, 1, 31),
            "690131": date(2069, 1, 31),
            "700131": date(1970, 1, 31),
            "26131": TYPE,
        },
    ),
    (
        "date",
        {"date_formats": ["%d/%m/%Y", "%m/%d/%Y"]},
        {"13/01/2026": date(2026, 1, 13), "01/02/2026": TYPE},
    ),
    ("date", {"date_formats": "%Y-%d-%m"}, {"2026-01-02": date(2026, 2, 1), "2026-01-13": TYPE}),
    (
        "date",
        {"date_formats": ["%d-%b-%Y", "%Y%j"]},
        {"05-MAR-2026": date(2026, 3, 5), "2026032": date(2026, 2, 1)},
    ),
    ("date", {"date_formats": "%Y-%m-%d%z"}, {"2026-01-05+01:00": date(2026, 1, 5)}),
    (
        "date_time",
        {"timezone": "America/New_York"},
        {
            "2026-03-08T02:30:00": RANGE,
            "2026-11-01T01:30:00": RANGE,
            "2026-07-01T12:00:00": utc(2026, 7, 1, 16),
            "2126-07-01T12:00:00": utc(2126, 7, 1, 16),
            "2026-06-01T09:00:00+05:30": utc(2026, 6, 1, 3, 30),
        },
    ),
    (
        "date_time",
        {"timezone": "UTC", "date_formats": ["%d.%m.%Y", "%m/%d/%Y %I:%M %p"]},
        {"1/2/2026 1:05 PM": utc(2026, 1, 2, 13, 5), "01.02.2026": TYPE},
    ),
    (
        "date_time",
        {"date_formats": "%Y-%m-%d %H:%M:%S%.f%z"},
        {
            "2026-01-01 10:00:00.25+01": utc(2026, 1, 1, 9, 0, 0, 250_000),
            "2026-01-01 10:00:00Z": utc(2026, 1, 1, 10),
            "2026-01-01 10:00:00.1234567Z": RANGE,
            "2026-01-01 10:00:60Z": TYPE,
        },
    ),
]


@pytest.mark.parametrize(("type", "conventions", "expected"), CASES)
def test_declared_forms(type, conventions, expected):
    outcomes = read(inline(type, optional=True), [*expected, ""], **conventions)
    assert dict(zip([*expected, ""], outcomes, strict=True)) == expected | {"": None}


def test_a_time_takes_the_format_that_has_no_date(tmp_path):
    time = field_of(tmp_path, restriction("xs:time"))
    assert read(time, ["0930", "2530"], date_formats=["%y%m%d", "%H%M"]) == ["09:30:00", TYPE]


def test_a_json_number_is_never_read_as_grouped():
    german = {"decimal_comma": True, "grouping": "."}
    assert read(inline("decimal"), ["1.234"], Spelling.JSON, **german) == [D("1.234")]


def test_the_message_names_no_setting_that_json_ignores():
    _, faults = CellReader(RecordType("r", (inline("decimal"),)), {}, Spelling.JSON).read(
        pl.DataFrame({"v": ["1,5"], ROW: [0]})
    )
    assert worded(faults)["message"].item() == (
        "The value '1,5' of 'v' is not a decimal number such as -1234.56. "
        "The setting `null_markers` lists what means no value."
    )


def test_no_result_depends_on_the_zone_or_the_locale_of_the_process():
    script = (
        "from tests.schema.schemas import inline, read\n"
        "cells = ['1 Jul 2026 12:00', '2026-06-01T09:00:00+05:30', '2026-03-08T02:30:00']\n"
        "own = {'timezone': 'America/New_York', 'date_formats': '%d %b %Y %H:%M'}\n"
        "print(*read(inline('date_time'), cells, **own), sep='|')"
    )
    elsewhere = {**os.environ, "TZ": "Asia/Tokyo", "LC_ALL": "de_DE.UTF-8"}
    printed = subprocess.check_output(
        [sys.executable, "-c", script], cwd=Path(__file__).parents[2], env=elsewhere, text=True
    )
    assert printed == f"{utc(2026, 7, 1, 16)}|{utc(2026, 6, 1, 3, 30)}|{RANGE}\n"


def test_a_field_overrides_only_what_it_sets():
    source = Conventions(timezone="UTC", decimal_comma=True, null_markers="-")
    own = InlineField(name="v", type="decimal", decimal_comma=False).over(source)
    assert (own.timezone, own.decimal_comma, own.null_markers) == ("UTC", False, ("-",))


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"type": "date_time", "timezone": "Mars/Base"}, "the name of a time zone"),
        ({"type": "date", "date_formats": "dd.mm.yyyy"}, "a year, a month and a day"),
        ({"type": "date", "date_formats": "%m/%Y"}, "a year, a month and a day"),
        ({"type": "date", "date_formats": "%d%m%Y %I:%M"}, "an hour and a minute"),
        ({"type": "date", "date_formats": "%d%m%Y %I %H:%M"}, "an hour and a minute"),
        ({"type": "date", "date_formats": "%H:%M%.f"}, "straight after the seconds"),
        ({"type": "date", "date_formats": "%H:%M%z"}, "a date too"),
        ({"type": "date", "date_formats": "%Q"}, "'%Q' is not one of"),
        ({"type": "bool", "true_words": "J", "false_words": "J"}, "cannot mean both"),
        (
            {"type": "int", "implied_decimals": 2},
            "'implied_decimals' does not apply to the type int",
        ),
        ({"type": "decimal", "precision": 2, "scale": 3}, "needs a 'scale' that is no larger"),
        ({"type": "int", "name": "$row"}, "a field's name cannot start with"),
        ({"type": "int", "name": "^a$"}, "a field's name cannot start with"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, reason):
    with pytest.raises(ValidationError, match=reason):
        InlineField(**{"name": "v", **settings})
