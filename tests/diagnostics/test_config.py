from typing import Literal

import pytest

from loadbay.diagnostics.config import Config, read_yaml
from loadbay.diagnostics.findings import Findings


class Inner(Config):
    max_size: int = 1
    mode: Literal["upsert", "insert"] = "upsert"


class Outer(Config):
    name: str
    items: tuple[Inner, ...] = ()


def parsed(folder, content):
    findings = Findings()
    (folder / "a.yaml").write_bytes(content)
    node = read_yaml(folder, "a.yaml", findings)
    return node and node.parse(Outer, findings), list(map(str, findings.found))


@pytest.mark.parametrize(
    ("content", "finding"),
    [
        (b"name: a\nname: b", '2:1: E101 This is not valid YAML: found duplicate key "name".'),
        (b"name: caf\xe9", "1:1: E101 This is not valid YAML: the file is not UTF-8 text."),
        (
            b"name: !!binary YQ==",
            "1:7: E101 This is not valid YAML: "
            "a value that starts with '!' needs quotes, as tags are not supported.",
        ),
        (b"name: a\nitmes: []", "2:1: E102 Unknown key 'itmes'. Did you mean 'items'?"),
        (b"name: a\nzebra: 1", "2:1: E102 Unknown key 'zebra'."),
        (b"name: a\nmode: upsert", "2:1: E102 The key 'mode' belongs at another level."),
        (b"", "1:1: E103 The key 'name' is missing."),
        (b"name: []", "1:7: E104 The value of 'name' is wrong: it should be text."),
        (
            b"name: 7",
            "1:7: E104 The value '7' of 'name' is wrong: it should be text, "
            "in quotes if it looks like a number, a date, true, false or null.",
        ),
        (b"name: a\nitems: b", "2:8: E104 The value 'b' of 'items' is wrong: it should be a list."),
        (
            b"name: a\nitems: [{mode: upsret}]",
            "2:16: E104 The value 'upsret' of 'mode' is wrong: it should be 'upsert' or 'insert'. "
            "Did you mean 'upsert'?",
        ),
        (
            b"name: a\nitems: [3]",
            "2:9: E104 The value '3' of 'items' is wrong: it should be a block of keys.",
        ),
    ],
)
def test_a_finding_has_its_place_and_its_text(tmp_path, content, finding):
    assert parsed(tmp_path, content)[1] == [f"a.yaml:{finding}"]


def test_a_file_as_editors_save_it_reads_the_same(tmp_path):
    content = b"\xef\xbb\xbfname: a\r\nitems:\r\n  - max-size: 2\r\n  - max_size: 2\r\n"
    assert parsed(tmp_path, content) == (Outer(name="a", items=(Inner(max_size=2),) * 2), [])


def test_a_merged_key_is_found_where_it_is_written(tmp_path):
    (tmp_path / "a.yaml").write_text("base: &base {key: [id]}\nsink: {<<: *base, store: a}")
    key = read_yaml(tmp_path, "a.yaml", Findings())["sink"]["key"]
    assert (key.value, str(key.position)) == (["id"], "a.yaml:1:19")
