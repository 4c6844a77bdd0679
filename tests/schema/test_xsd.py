import pytest

from loadbay.diagnostics.findings import Findings
from loadbay.schema.checks import CellReader, Spelling
from loadbay.schema.columns import ROW
from loadbay.schema.faults import worded
from loadbay.schema.types import Kind, ValueType
from loadbay.schema.xsd.files import load_schema
from tests.schema.schemas import field_of, load, read, record, restriction, text_frame, xsd

A, B, C = (f'<xs:element name="{name}" type="xs:int"/>' for name in "abc")
OPTIONAL = 'minOccurs="0"'


@pytest.mark.parametrize(
    ("base", "facets", "expected"),
    [
        ("string", [("enumeration", "outgoing"), ("enumeration", "in")], ValueType(Kind.STRING, 8)),
        ("string", [("pattern", "CDR-[0-9]{4,12}|(ab)?")], ValueType(Kind.STRING, 16)),
        ("string", [("pattern", "a+"), ("pattern", "b")], ValueType(Kind.STRING)),
        ("hexBinary", [("maxLength", 2)], ValueType(Kind.STRING)),
        ("short", [], ValueType(Kind.INT, bits=16)),
        ("unsignedInt", [], ValueType(Kind.INT, bits=64)),
        ("integer", [("totalDigits", 9)], ValueType(Kind.INT, bits=32)),
        ("unsignedLong", [], ValueType(Kind.DECIMAL, whole_digits=20, scale=0)),
        ("integer", [], ValueType(Kind.DECIMAL, whole_digits=38, scale=0)),
        ("decimal", [], ValueType(Kind.DECIMAL, whole_digits=20, scale=18)),
        ("decimal", [("totalDigits", 5)], ValueType(Kind.DECIMAL, whole_digits=5, scale=5)),
        (
            "decimal",
            [("minInclusive", 0), ("maxExclusive", 100), ("fractionDigits", 1)],
            ValueType(Kind.DECIMAL, whole_digits=2, scale=1),
        ),
    ],
)
def test_the_column_for_a_type(tmp_path, base, facets, expected):
    assert field_of(tmp_path, restriction(f"xs:{base}", facets)).type == expected


def test_every_step_of_a_derivation_holds(tmp_path):
    base = restriction("xs:string", [("pattern", "[a-z]*"), ("minLength", 2)], "Base")
    field = field_of(tmp_path, restriction("Base", [("pattern", "a.*"), ("pattern", "b.*")]), base)
    expected = ["ab", "bc", "PATTERN_MISMATCH", "PATTERN_MISMATCH", "WRONG_LENGTH"]
    assert read(field, ["ab", "bc", "cd", "a1", "a"]) == expected


def test_nested_elements_attributes_and_extensions_flatten(tmp_path):
    body = f"""
    <xs:complexType name="Sum"><xs:simpleContent><xs:extension base="xs:decimal">
      <xs:attribute name="Ccy" use="required"/></xs:extension></xs:simpleContent></xs:complexType>
    <xs:complexType name="Small"><xs:simpleContent><xs:restriction base="Sum">
      <xs:maxInclusive value="9"/></xs:restriction></xs:simpleContent></xs:complexType>
    <xs:attributeGroup name="G"><xs:attribute name="id" type="xs:int"/></xs:attributeGroup>
    <xs:group name="P"><xs:sequence><xs:element ref="a" {OPTIONAL}/></xs:sequence></xs:group>{A}
    <xs:complexType name="Base"><xs:group ref="P"/><xs:attributeGroup ref="G"/></xs:complexType>
    <xs:complexType name="Tx"><xs:complexContent><xs:extension base="Base"><xs:sequence>
      <xs:element name="Amt"><xs:complexType><xs:all><xs:element name="Instd" type="Small"/>
      </xs:all></xs:complexType></xs:element></xs:sequence></xs:extension></xs:complexContent>
    </xs:complexType>"""
    found, _ = load(tmp_path, xsd(body), "Tx")
    assert [(field.name, field.path, field.optional) for field in found.fields] == [
        ("a", "a", True),
        ("Amt_Instd", "Amt/Instd", False),
        ("Amt_Instd_Ccy", "Amt/Instd/@Ccy", False),
        ("id", "@id", True),
    ]
    assert read(found.fields[1], ["10"]) == ["OUT_OF_BOUNDS"]


@pytest.mark.parametrize("folder", ["plain", "a b%20c#é"])
def test_includes_and_imports(tmp_path, folder):
    parts = (
        '<xs:include schemaLocation="a.xsd"/><xs:import namespace="o" schemaLocation="../o/o.xsd"/>'
    )
    fields = record('<xs:element name="a" type="A"/><xs:element name="b" type="o:B"/>')
    others = {
        "s/a.xsd": xsd(restriction("Z", name="A") + restriction("xs:date", name="Z")),
        "o/o.xsd": xsd(restriction("xs:boolean", name="B"), 'targetNamespace="o"'),
    }
    main = xsd(parts + fields, 'targetNamespace="m" xmlns="m" xmlns:o="o"')
    root = tmp_path / folder
    found, findings = load(root, main, others=others)
    assert (findings, [field.type.kind for field in found.fields]) == ([], [Kind.DATE, Kind.BOOL])
    assert load_schema(root, "s", Findings()).main.file == "s/main.xsd"
    others["o/o.xsd"] = others["o/o.xsd"].replace("boolean", "bool")
    assert load(root, main, others=others)[1][0].startswith("o/o.xsd:2:1: E200")


@pytest.mark.parametrize(
    ("declared", "spelling", "expected"),
    [
        ('default="7"', Spelling.TABULAR, [7, 7, 1]),
        ('default="7"', Spelling.JSON, [7, "WRONG_TYPE", 1]),
        ('default="7"', Spelling.XML, ["REQUIRED", 7, 1]),
        ('default="7" minOccurs="0"', Spelling.XML, [None, 7, 1]),
        ('default="7" nillable="true"', Spelling.JSON, [None, "WRONG_TYPE", 1]),
        ('fixed="07"', Spelling.TABULAR, [7, 7, "NOT_IN_ENUMERATION"]),
        ('nillable="true"', Spelling.TABULAR, [None, None, 1]),
    ],
)
def test_default_fixed_and_nillable(tmp_path, declared, spelling, expected):
    found, _ = load(tmp_path, xsd(record(f'<xs:element name="v" type="xs:int" {declared}/>')))
    assert read(found.fields[0], [None, "", "1"], spelling) == expected


def test_a_missing_attribute_takes_its_default_whatever_the_conventions(tmp_path):
    found, _ = load(
        tmp_path, xsd(record("", '<xs:attribute name="v" type="xs:decimal" default="7"/>'))
    )
    assert read(found.fields[0], [None, "100"], Spelling.XML, implied_decimals=2) == [7, 1]


@pytest.mark.parametrize(
    ("particles", "allowed"),
    [
        (f"<xs:choice>{A}{B}{C}</xs:choice>", {"a", "b", "c"}),
        (
            f"<xs:choice {OPTIONAL}>{A}<xs:sequence>{B}{C}</xs:sequence></xs:choice>",
            {"", "a", "bc"},
        ),
        (
            f"<xs:sequence {OPTIONAL}>{A}<xs:choice>{B}{C}</xs:choice></xs:sequence>",
            {"", "ab", "ac"},
        ),
        (
            f"{A}<xs:sequence {OPTIONAL}>{B}{C.replace('/>', f' {OPTIONAL}/>')}</xs:sequence>",
            {"a", "ab", "abc"},
        ),
    ],
)
def test_choices_and_optional_groups(tmp_path, particles, allowed):
    found, _ = load(tmp_path, xsd(record(particles)))
    rows = ["", "a", "b", "c", "ab", "ac", "bc", "abc"]
    frame = text_frame({name: ["1" if name in row else "" for row in rows] for name in "abc"})
    valid, _ = CellReader(found, {}, Spelling.TABULAR).read(frame)
    assert {rows[at] for at in valid[ROW]} == allowed


def test_the_faults_of_a_choice(tmp_path):
    found, _ = load(tmp_path, xsd(record(f"<xs:choice>{A}{B}</xs:choice>")))
    frame = text_frame({"a": ["1", None, "x"], "b": ["1", None, None]})
    _, faults = CellReader(found, {}, Spelling.TABULAR).read(frame)
    assert faults["code"].to_list() == ["CHOICE_CONFLICT", "REQUIRED", "WRONG_TYPE"]
    assert worded(faults)["message"].to_list()[:2] == [
        "The record may have 'a', or else 'b', but not both.",
        "The field 'a' or 'b' must have a value.",
    ]


def simple(base, facet, value):
    return f'<xs:element name="v">{restriction(base, [(facet, value)])}</xs:element>'


OUTSIDE = "E201 The schemaLocation '{}' is not a file inside the package."
FINDINGS = {
    "<a>": (
        "3:1: E200 This is not well-formed XML: Opening and ending tag mismatch: a line"
        " 2 and xs:schema, line 3, column 13."
    ),
    '<xs:element name="r" typ="a"/>': (
        "2:1: E200 This is not a valid XSD: Element 'xs:element': The attribute 'typ' "
        "is not allowed."
    ),
    simple("xs:double", "minInclusive", "1e"): (
        "2:1: E200 This is not a valid XSD: the minInclusive '1e' is not a "
        "floating-point number such as -1.5 or 2.5E-3."
    ),
    '<xs:element name="r" type="xs:double" default="1e"/>': (
        "2:1: E200 This is not a valid XSD: the default '1e' is not a value of its type."
    ),
    **{
        f'<xs:include schemaLocation="{location}"/>': f"2:1: {OUTSIDE.format(location)}"
        for location in ("../../outside.xsd", "link.inc", "missing.xsd", "urn:x", "%2e%2e/a.xsd")
    },
    '<xs:redefine schemaLocation="a.xsd"/>': "2:1: E202 xs:redefine is not supported.",
    '<xs:include xml:base="../.." schemaLocation="main.xsd"/>': (
        "2:1: E202 xml:base is not supported."
    ),
    record(A, '<xs:assert test="a"/>'): "2:1: E202 xs:assert, of XSD 1.1, is not supported.",
    record("\n<xs:any/>"): "3:1: E202 xs:any in a record is not supported.",
    record(A, "<xs:anyAttribute/>"): "2:1: E202 xs:anyAttribute in a record is not supported.",
    record(
        '<xs:element name="a" maxOccurs="10"/>'
    ): "2:1: E202 A repeating xs:element 'a' (maxOccurs) in a record is not supported.",
    record(
        f'<xs:element ref="r" {OPTIONAL}/>'
    ): "2:1: E202 A type that contains itself is not supported.",
    record(A).replace(
        "Type>", 'Type mixed="true">', 1
    ): "2:1: E202 Mixed content in a record is not supported.",
    record(""): "2:1: E202 The record 'r', which has no field, is not supported.",
    '<xs:element name="r" abstract="true"/>': (
        "2:1: E202 The abstract xs:element 'r' in a record is not supported."
    ),
    '<xs:element name="r"><xs:key name="k"><xs:selector xpath="."/><xs:field xpath="."/>'
    "</xs:key></xs:element>": "2:1: E202 xs:key in a record is not supported.",
    record(
        f'<xs:choice>{A}<xs:element name="b" default="x"/></xs:choice>'
    ): "2:1: E202 The default of 'b', inside a choice or an optional group, is not supported.",
    simple(
        "xs:string", "pattern", r"\bx"
    ): r"2:1: E203 The pattern '\bx' cannot be used: '\b' is not an escape of XSD.",
    record(A, '<xs:attribute name="a"/>'): "2:1: E205 'a' and '@a' would both be the field 'a'.",
}


@pytest.mark.parametrize(("body", "expected"), FINDINGS.items(), ids=range(len(FINDINGS)))
def test_findings(tmp_path, body, expected):
    (tmp_path / "outside.xsd").write_text(xsd(A))
    (tmp_path / "package/s").mkdir(parents=True)
    (tmp_path / "package/s/link.inc").symlink_to(tmp_path / "outside.xsd")
    assert load(tmp_path / "package", xsd(body)) == (None, [f"s/main.xsd:{expected}"])


def test_findings_about_the_whole_schema(tmp_path):
    assert load(tmp_path, xsd(A + B))[1] == [
        "manifest.yaml:1:1: E204 The XSD has 2 global elements (a, b): name the record's."
    ]
    assert load(tmp_path, xsd(A), "A")[1] == [
        "manifest.yaml:1:1: E204 The XSD has no global element or complex type 'A'. "
        "Did you mean 'a'?"
    ]
    assert load(tmp_path, xsd(A + '<xs:element name="b" substitutionGroup="a"/>'), "a")[1] == [
        "s/main.xsd:2:1: E202 A substitutionGroup for 'a' in a record is not supported."
    ]
    assert load(tmp_path, "<!DOCTYPE a>" + xsd(A))[1] == [
        "s/main.xsd:1:1: E202 A DOCTYPE in an XSD is not supported."
    ]
    findings = Findings()
    assert load_schema(tmp_path, "none", findings) is None
    assert str(*findings.found) == "none:1:1: E201 The folder 'none' has no .xsd file."


def test_every_unsupported_part_is_named_in_one_run(tmp_path):
    particles = '<xs:element name="a" maxOccurs="2"/>\n<xs:element name="b" maxOccurs="2"/>'
    assert len(load(tmp_path, xsd(record(particles)))[1]) == 2
