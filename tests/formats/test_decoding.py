import gzip
import io
import zipfile

import pytest

from loadbay.formats.events import File, Records
from loadbay.formats.reader import BLOCK_BYTES
from loadbay.formats.unpacking import zstd
from loadbay.limits import Limits
from loadbay.schema.columns import ROW, unpack_row
from loadbay.sources.decoding import decode
from loadbay.sources.matching import accepts
from tests.files import zipped
from tests.formats.support import LIMITS, SAMPLES, calls, file, read, read_all, source

IDS = "{type: csv, schema: [{name: id, type: int}]%s}"
ANY = source(IDS % "")
ORDERS = source(IDS % ", glob: ./in/orders-*.csv", "orders")
PRICES = source(IDS % ", paths: [lists/prices.csv]", "prices")
DATA = b"id\n1\n2\n"
COMPRESSORS = {"gzip": gzip.compress, "zstd": zstd.compress}


def codes(documents):
    return [code for document in documents for _, code, _ in document.faults]


@pytest.mark.parametrize("method", COMPRESSORS)
def test_compression_is_declared_or_seen(method):
    compress = COMPRESSORS[method]
    for data, declared in [
        (compress(DATA), method),
        (compress(DATA), None),
        (compress(DATA[:4]) + compress(DATA[4:]), method),
        (compress(compress(DATA)), method),
    ]:
        assert read(ANY, data, content_encoding=declared).rows == [(1,), (2,)]


@pytest.mark.parametrize("method", COMPRESSORS)
def test_compressed_data_that_is_cut_off_anywhere_is_refused(method):
    data = COMPRESSORS[method](DATA)
    message = f"The {method} data is damaged or has been cut off."
    for damaged in [*(data[:end] for end in range(1, len(data))), data + b"junk", DATA]:
        document = read(ANY, damaged, content_encoding=method)
        assert document.faults == [(None, "DAMAGED_ARCHIVE", message)]


@pytest.mark.parametrize("pack", [*COMPRESSORS.values(), lambda data: zipped({"a.csv": data})])
def test_the_inflated_size_is_capped(pack):
    document = read(ANY, pack(DATA + b"\n" * 1_000_000), Limits(max_inflated_bytes=300_000))
    ((_, code, message),) = document.faults
    assert (code, "LOADBAY_MAX_INFLATED_BYTES" in message) == ("LIMIT_EXCEEDED", True)


def test_each_file_of_a_zip_goes_to_the_source_that_names_it():
    files = {"may/": "", "may/ORDERS-1.CSV": DATA, "__MACOSX/._x": "?", "notes.csv": DATA}
    files |= {"prices.csv.gz": gzip.compress(DATA), "orders-2.csv": ""}
    documents = read_all([ORDERS, PRICES], [file(zipped(files), content_type="application/zip")])
    assert [(each.name, each.source, len(each.rows)) for each in documents] == [
        ("may/ORDERS-1.CSV", "orders", 2),
        ("notes.csv", None, 0),
        ("prices.csv.gz", "prices", 2),
        ("orders-2.csv", "orders", 0),
    ]
    assert codes(documents) == ["NO_SOURCE", "EMPTY_DOCUMENT"]
    assert documents[1].faults[0][2] == (
        "The file's name does not select a source: 'orders' takes in/orders-*.csv; "
        "'prices' takes lists/prices.csv."
    )


@pytest.mark.parametrize(
    ("data", "code"),
    [
        (zipped({"a.csv": DATA})[:-5], "DAMAGED_ARCHIVE"),
        (zipped({"a.csv": DATA}, zipfile.ZIP_STORED).replace(b"\n2", b"\n3"), "DAMAGED_ARCHIVE"),
        (zipped({"a.csv": DATA}, zipfile.ZIP_BZIP2), "UNSUPPORTED_FORMAT"),
        (zipped({"a.zip": zipped({"a.csv": DATA})}), "UNSUPPORTED_FORMAT"),
        (zipped({"[Content_Types].xml": "<a/>"}), "UNSUPPORTED_FORMAT"),
        (zipped({}), "EMPTY_DOCUMENT"),
        (zipped({f"{number}.csv": DATA for number in range(4)}), "LIMIT_EXCEEDED"),
        (b"", "EMPTY_DOCUMENT"),
        (b"\xef\xbb\xbf\r\n", "EMPTY_DOCUMENT"),
    ],
    ids=["cut", "altered", "bzip2", "nested", "workbook", "no file", "many", "empty", "blank"],
)
def test_files_that_cannot_be_unpacked(data, code):
    assert codes(read_all([ANY], [file(data)], Limits(max_files=3))) == [code]


@pytest.mark.parametrize("charset", ["klingon", "hex", "unicode_escape", "a\0"])
def test_an_unknown_charset_is_refused(charset):
    assert codes([read(ANY, DATA, charset=charset)]) == ["INVALID_ENCODING"]


@pytest.mark.parametrize(
    ("name", "taker"),
    [
        ("in/b/1.csv", "./b/*.csv"),
        ("a/1.csv", "./a/*.csv"),
        ("Prices.csv", "prices.csv"),
        ("1.csv", None),
    ],
)
def test_the_source_that_names_a_file_most_closely_takes_it(name, taker):
    config = "{type: csv, glob: '%s', schema: [{name: id, type: int}]}"
    sources = [source(config % glob, glob) for glob in ("./a/*.csv", "./b/*.csv", "prices.csv")]
    assert [document.source for document in read_all(sources, [file("id\n1", name)])] == [taker]


def test_an_unnamed_upload_goes_to_the_only_source():
    assert read(ORDERS, DATA).source == "orders"
    assert codes(read_all([ORDERS, PRICES], [file(DATA)])) == ["NO_SOURCE"]
    assert read_all([ORDERS, PRICES], [file(DATA, source="prices")])[0].source == "prices"


@pytest.mark.parametrize(
    ("content_type", "name", "sample"),
    [
        ("text/csv", "calls.txt", "call-logs.csv"),
        ("text/plain", None, "call-logs.fixed-width.txt"),
        ("application/vnd.ms-excel", "calls.CSV", "call-logs.csv"),
        ("application/octet-stream", "calls.txt", "call-logs.fixed-width.txt"),
        ("application/x-www-form-urlencoded", None, None),
        ("application/json", "calls.csv", None),
    ],
)
def test_the_format_is_chosen_by_content_type_and_then_by_name(content_type, name, sample):
    data = (SAMPLES / (sample or "call-logs.csv")).read_bytes()
    document = read(calls(), data, name=name, content_type=content_type)
    assert (len(document.rows) == 4) == bool(sample)
    may_be_a_workbook = name is None  # Which its first bytes will show.
    assert accepts([calls()], content_type, name) == (bool(sample) or may_be_a_workbook)
    assert codes([document]) == ([] if sample else ["UNSUPPORTED_FORMAT"])


def test_a_generic_type_is_enough_for_one_format():
    assert accepts([ANY], "application/x-www-form-urlencoded", None)
    assert accepts([calls()], "application/zip", None)
    assert not accepts([ANY], "application/pdf", None)


def test_rows_are_numbered_by_document_and_record():
    events = decode([ANY], [file(DATA), file(b""), file(b"id\n\nx\n4")], LIMITS, keep_text=False)
    rows = [row for event in events if isinstance(event, Records) for row in event.arrived[ROW]]
    assert list(map(unpack_row, rows)) == [(0, 0), (0, 1), (2, 0), (2, 1)]


def test_records_come_before_more_than_the_next_block_is_read():
    stream = io.BytesIO(b"id\n" + (b"1" + b" " * 998 + b"\n") * (4 * BLOCK_BYTES // 1000))
    events = decode([ANY], [File(stream)], LIMITS, keep_text=False)
    assert next(event for event in events if isinstance(event, Records)).valid.height
    events.close()
    assert stream.tell() == 2 * BLOCK_BYTES


@pytest.mark.parametrize(
    ("cell", "sizes"), [(b"1", [25_000, 35_000]), (b"x", [25_000, 25_000, 10_000])]
)
def test_chunks_stay_small_while_cells_are_bad(cell, sizes):
    events = decode([ANY], [file(b"id\n" + (cell + b"\n") * 60_000)], LIMITS, keep_text=False)
    rows = [event.arrived[ROW].to_list() for event in events if isinstance(event, Records)]
    assert list(map(len, rows)) == sizes
    assert [row for chunk in rows for row in chunk] == list(range(60_000))


def test_failed_records_keep_their_good_cells_for_controls():
    config = """
        type: csv
        schema: [{name: id, type: int}, {name: amount, type: int}]
        controls: ["sum(amount) > 0"]
    """
    _, records, _ = decode([source(config)], [file("id,amount\n1,2\nx,3\n4")], LIMITS, False)
    assert records.salvaged.drop(ROW).rows() == [(None, 3), (None, None)]


@pytest.mark.parametrize(
    ("format_", "start", "record", "end"),
    [
        ("jsonl", "", '{"c700":"x"}\n', ""),
        ("json", "[", '{"c700":"x"},', "{}]"),
        ("xml", "<all>", "<one><c700>x</c700></one>", "</all>"),
        ("csv", "c700\n", "x\n", ""),
    ],
)
def test_sparse_records_of_many_fields_come_in_small_frames(format_, start, record, end):
    schema = ", ".join(f"{{name: c{at}, type: string, optional: true}}" for at in range(1490))
    reader = source(f"{{type: {format_}, schema: [{schema}]}}").decoders[format_].reader
    stream = io.BytesIO(f"{start}{record * 1_500}{end}".encode())
    frames = [cells.frame for cells in reader.read(stream, None, LIMITS)]
    assert sum(frame["c700"].count() for frame in frames) == 1_500
    assert max(map(len, frames)) * 1490 <= 2_000_000
