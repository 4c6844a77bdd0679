from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from loadbay.diagnostics.findings import Findings
from loadbay.formats.xml import reader
from loadbay.formats.xml.elements import Elements
from loadbay.sources.source import load_codec
from tests.formats import support
from tests.formats.structured import assert_same_in_pieces, compiled, read, read_in_pieces

ANY_ROOT = """
type: xml
schema:
  - {name: amt, type: string, optional: true}
  - {name: ccy, type: string, optional: true, path: amt/@ccy}
  - {name: city, type: string, optional: true, path: to/city}
"""
ORDERS = ANY_ROOT + "options: {record_path: /d/o}\n"
GROUPS = (
    ANY_ROOT
    + """options: {record_path: /d/g|h/o}
envelope:
  sections:
    foot: {extract: {xml_path: /d/foot}, fields: {total: int}}
    group:
      each: {xml_path: /d/g|h}
      fields: {id: {type: string, path: "@id"}, note: {type: string, path: "note[2]"}, n: int}
"""
)
XSI = 'xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"'


def values(result):
    return [(record["amt"], record["ccy"], record["city"]) for record in result.records]


def test_the_schema_decides_the_shape():
    text = '<d><o><amt ccy="EUR">4</amt></o>\n<o><amt ccy="EUR">1</amt><amt>2</amt></o></d>'
    document = support.read(support.source(ORDERS), text)
    assert document.rows == [("4", "EUR", None)]
    assert document.issues == [
        (2, None, "MALFORMED_RECORD", "'amt' is there more than once, but is declared once.")
    ]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("<amt>12<!-- c -->3<?pi?><![CDATA[<4>]]>&#53;&amp;</amt>", ("123<4>5&", None, None)),
        ("<to><city> a\r\nb </city></to><amt/>", ("", None, " a\nb ")),
        (f'<amt {XSI} xsi:nil="true" ccy="EUR"/>', (None, "EUR", None)),
        ('<p:amt xmlns:p="u:p" p:ccy="EUR">1</p:amt>', ("1", "EUR", None)),
        ("<x><amt>1</amt><o><amt>2</amt></o></x>", (None, None, None)),
    ],
)
def test_values(content, expected):
    result = read(ORDERS, f"<d><o>{content}</o></d>")
    assert (values(result), result.column("$broken")) == ([expected], [None])


@pytest.mark.parametrize(
    ("content", "why"),
    [
        ("<to/><to><city>a</city></to>", "'to' is there more than once, but is declared once."),
        ("<amt>1<b>2</b></amt>", "'amt' should hold only text, but holds elements."),
        ("<Amt>1</Amt>", "'Amt' is probably meant to be the declared 'amt'."),
        ("<to>Oslo</to>", "'to' should hold elements, but holds only text."),
        (f'<amt {XSI} xsi:nil="1">4</amt>', "'amt' is marked xsi:nil, but is not empty."),
    ],
)
def test_a_misshapen_record_fails_alone(content, why):
    assert read(ORDERS, f"<d><o>{content}</o><o/></d>").column("$broken") == [why, None]


@pytest.mark.parametrize(
    ("config", "text", "line", "reason"),
    [
        (ORDERS, "<d><o/>\n<o>", 2, "Premature end"),
        (ORDERS, "<d><o/></d>\n<d/>", 2, "Extra content"),
        (ORDERS, "<d>\n<o><amt>&nbsp;</amt></o></d>", 2, "Entity 'nbsp' not defined"),
        (ORDERS, "<d>\n<p:o/></d>", 2, "prefix p"),
        (ORDERS, '\n<!DOCTYPE d [<!ENTITY e "1">]><d><o><amt>&e;</amt></o></d>', 2, "DOCTYPE"),
        (ORDERS, b"<d>\n<o><amt>\xe9</amt></o></d>", 2, "Set `encoding`"),
        (ORDERS, '<?xml version="1.0" encoding="rot13"?><d/>', 1, "'rot13' is not known"),
        (ORDERS, "<e><o/></e>", None, "no records at '/d/o'. The file has 'e' instead"),
        (ORDERS, "<d><order/></d>", None, "no records at '/d/o'. The file has 'order' instead"),
        (ANY_ROOT, "<d><head/><o/></d>", None, "The root has 'head' and 'o'. Set `record_path`"),
        (GROUPS, "<d>\n<g><n>1</n><o/><n>1</n></g></d>", 2, "'n' is there more than once"),
    ],
)
def test_a_faulty_document_is_refused_with_its_line(config, text, line, reason):
    _, found_line, message = read(config, text).fault
    assert found_line == line
    assert reason in message


def test_no_beginning_of_a_document_is_accepted():
    text = "<d>" + "<o><amt>1</amt></o>" * 4 + "</d>"
    cuts = (read_in_pieces(25, ANY_ROOT, text[:length]) for length in range(len(text)))
    assert all(result.fault for result in cuts)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "iso-8859-1", "cp1252"])
def test_the_document_states_its_own_encoding(encoding):
    text = f'<?xml version="1.0" encoding="{encoding}"?><d><o><amt>é</amt></o></d>'
    assert read(ANY_ROOT, text.encode(encoding)).column("amt") == ["é"]


def test_a_prefix_asks_for_one_namespace_and_an_index_for_one_element():
    config = """
    type: xml
    options: {record_path: /d/n:o, namespaces: {n: "u:n"}}
    schema: [{name: a, type: string, path: "n:a[2]"}]
    """
    text = '<d xmlns="u:n" xmlns:x="u:x"><o><a>1</a><x:a>2</x:a><a>3</a></o><x:o/></d>'
    result = read(config, text)
    assert result.column("a") == ["3"]
    assert result.notices == ["Not declared, and so ignored: 'a[1]', 'a', 'o'."]


def test_sections_and_groups_come_before_or_after_their_records():
    text = f"""<d>
      <g id="A"><note>1</note>{"<o/>" * 30}<note>2</note><junk/><n>30</n></g>
      <h id="B"/>
      <g><o/></g>
      <foot><total>31</total></foot>
    </d>"""
    result = assert_same_in_pieces([1, 20], GROUPS, text)
    assert result.notices == ["Not declared, and so ignored: 'junk'."]
    assert result.column("$group.group") == [0] * 30 + [2]
    assert {name: [tuple(r.values()) for r in rows] for name, rows in result.sections.items()} == {
        "foot": [("31", 5)],
        "group": [("A", "2", "30", 2, 0), ("B", None, None, 3, 1), (None, None, None, 4, 2)],
    }


def test_lines_are_right_in_a_long_document_and_most_records_need_no_tree():
    text = "<d>\n" + "<o>\n<amt>1</amt>\n</o>\n" * 30_000 + "<!-- <o> -->\n<o\n/>\n<o></d>"
    with mock.patch.object(Elements, "row", autospec=True, side_effect=Elements.row) as row:
        result = read_in_pieces(10_000, ORDERS, text)
    assert result.column("$line") == [*range(2, 90_002, 3), 90_003]
    assert result.fault[1] == 90_005
    assert row.call_count < 1_000


@pytest.mark.parametrize(
    ("content", "limit"),
    [
        ("<x/>" * 2000, {"max_record_bytes": 5000}),
        (f"<amt>{'x' * 8000}</amt>", {"max_record_bytes": 5000}),
        (f"<amt>{'x' * 101}</amt>", {"max_cell_bytes": 100}),
        (f"<amt>{'x' * 10_000_001}</amt>", {"max_cell_bytes": 4_000_000}),
        ("<x>" * 99 + "</x>" * 99, {"max_nesting_depth": 100}),
        ("<x>" * 100_000, {"max_nesting_depth": 100}),
    ],
    ids=["record", "text", "cell", "huge", "depth", "bomb"],
)
def test_limits(content, limit):
    code, line, message = read(ORDERS, f"<d><o/>\n<o>{content}</o></d>", **limit).fault
    assert (code, line) == ("LIMIT_EXCEEDED", 2)
    assert next(iter(limit)).upper() in message


def test_what_is_not_read_may_be_larger_than_a_record():
    text = f"<d><log><all>{'<o>1</o>' * 500}</all></log><o><amt>1</amt></o></d>"
    result = read(ORDERS, text, max_record_bytes=100)
    assert (result.column("amt"), result.fault) == (["1"], None)


def test_a_record_of_very_many_tags_is_refused():
    with mock.patch.object(reader, "MAX_NODES", 100):
        assert read(ORDERS, f"<d><o>{'<x/>' * 200}</o></d>", max_record_bytes=1000).fault == (
            "LIMIT_EXCEEDED",
            1,
            "A record is over the limit of 100 tags and attributes.",
        )


PARTS = [
    '<amt ccy="E&amp;">1&lt;&quot;</amt>',
    '<amt ccy="a\tb" x="1">&#65;</amt>',
    "<amt>\n2 </amt >",
    "<amt/>",
    "<amt ccy='q'></amt>",
    f'<amt {XSI} xsi:nil="true"/>',
    "<to><city>é</city></to>",
    "<to> </to>",
    "<to><o/><city/></to>",
    "<x>1</x><x><y/></x>",
    "<!-- </o><o> -->",
    "\n",
]
RECORD = st.lists(st.sampled_from(PARTS), max_size=3).map(lambda p: f"<o>{''.join(p)}</o>\n")


@settings(derandomize=True, deadline=None, max_examples=80)
@given(st.lists(RECORD, min_size=1, max_size=4), st.randoms(), st.integers(1, 300))
def test_results_do_not_depend_on_where_the_text_is_cut(kinds, random, size):
    records = [random.choice(kinds) for _ in range(25)]
    text = f"<d>{''.join(records)}</d>"
    assert_same_in_pieces([150], ORDERS.replace("to/city", "'to[1]/city'"), text)
    result = assert_same_in_pieces([size, 150], ORDERS, text)
    assert result.column("$line") == [1 + "".join(records[:n]).count("\n") for n in range(25)]


@pytest.mark.parametrize(
    "odd", ["<amt>\x01</amt>", "<amt>]]></amt>", "<amt>&</amt>", "<amt/></amt>", "<amt>1/>"]
)
def test_ill_formed_text_among_regular_records_is_refused(odd):
    regular = "<o><amt>1</amt></o>" * 20
    assert read_in_pieces(100, ORDERS, f"<d>{regular}<o>{odd}</o>{regular}</d>").fault


@pytest.mark.parametrize("odd", ["\0", "\x08", "\x0b", "\x1f", "\ufffe", "\uffff"])
@pytest.mark.parametrize("form", ['<o id="1"><amt>{}</amt></o>', '<o id="{}"><amt>1</amt></o>'])
def test_a_character_that_xml_forbids_is_refused_on_its_line(form, odd):
    regular = f"{form.format(1)}\n" * 20
    fault = read_in_pieces(100, ORDERS, f"<d>{regular}{form.format(odd)}{regular}</d>").fault
    assert fault[:2] == ("MALFORMED", 21)


XSD = """<schema xmlns="http://www.w3.org/2001/XMLSchema" xmlns:t="u:t" targetNamespace="u:t"
    elementFormDefault="qualified">
  <element name="d"><complexType><sequence>
    <element name="day" type="date"/>
    <element name="o" type="t:Order" maxOccurs="unbounded"/>
  </sequence></complexType></element>
  <complexType name="Order"><sequence><element name="n" type="int"/></sequence></complexType>
</schema>"""


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        ("<day>2026-01-31</day>\n<o><n>1</n></o></d>", None),
        ("<day>soon</day>\n<o><n>1</n></o></d>", (2, "Element 'day': 'soon' is not a valid")),
        ("<day>2026-01-31</day>\n<o><n>1</n><x/></o></d>", (3, "Element 'x': This element is not")),
        ("<day>2026-01-31</day>\n<o><n>1</n></o>", (3, "not well-formed")),
    ],
)
def test_a_codec_that_describes_the_document_validates_all_of_it(tmp_path, content, fault):
    (tmp_path / "d.xsd").write_text(XSD)
    manifest = "element: Order\nformats: [xml]\nxml: {record_path: /d/o}"
    (tmp_path / "codec-manifest.yaml").write_text(manifest)
    source, _ = compiled("{}", load_codec(tmp_path, ".", Findings()))
    document = support.read(source, f'<d xmlns="u:t">\n{content}')
    if fault:
        assert [(line, fault[1] in text) for line, _, text in document.faults] == [(fault[0], True)]
    else:
        assert (document.rows, document.faults) == ([(1,)], [])


@pytest.mark.parametrize(("facet", "faults"), [("", 1), ('<pattern value=".+"/>', 0)])
def test_the_validator_trims_a_date_only_if_its_type_has_a_pattern(tmp_path, facet, faults):
    day = f'<simpleType name="Day"><restriction base="date">{facet}</restriction></simpleType>'
    xsd = XSD.replace('"date"', '"t:Day"').replace("</schema>", f"{day}</schema>")
    (tmp_path / "d.xsd").write_text(xsd)
    (tmp_path / "codec-manifest.yaml").write_text("formats: [xml]\nxml: {record_path: /d/o}")
    source, _ = compiled("{}", load_codec(tmp_path, ".", Findings()))
    document = support.read(source, '<d xmlns="u:t"><day> 2026-01-01 </day><o><n>1</n></o></d>')
    assert len(document.faults) == faults


def test_a_codec_that_describes_one_record_takes_it_alone_or_in_any_wrapper(tmp_path):
    record = XSD.replace('<element name="o" type="t:Order" maxOccurs="unbounded"/>', "")
    (tmp_path / "d.xsd").write_text(record.replace('"date"', '"int"'))
    (tmp_path / "codec-manifest.yaml").write_text("formats: [xml]")
    source, _ = compiled("{}", load_codec(tmp_path, ".", Findings()))
    assert support.read(source, "<d><day>1</day></d>").rows == [(1,)]
    assert support.read(source, f"<all>{'<d><day>1</day></d>' * 2}</all>").rows == [(1,), (1,)]


@pytest.mark.parametrize(
    ("config", "finding"),
    [
        (
            ORDERS.replace("/d/o", "//o"),
            "7:24: E280 The path '//o' should be names of elements from the root, as in /a/b.",
        ),
        (
            ORDERS.replace("to/city", "'@to/city'"),
            "7:10: E280 The path '@to/city' is not of the form a/b[2]/@c.",
        ),
        (
            ORDERS.replace("/d/o", "/d/p:o"),
            "7:24: E280 The prefix of 'p:o' is not among the `namespaces` of the options.",
        ),
        (
            ORDERS.replace("amt/@ccy", "'amt[1]/@ccy'"),
            "7:10: E280 The path 'amt' needs an index, as the others there have.",
        ),
        (
            GROUPS.replace("record_path: /d/g|h/o", ""),
            "7:10: E103 The key 'record_path' is missing. An envelope needs it.",
        ),
    ],
)
def test_findings(config, finding):
    assert compiled(config)[1] == [f"source.yaml:{finding}"]
