"""The input files, each written on first use."""

import subprocess
import sys
import zipfile
from functools import wraps
from pathlib import Path
from random import Random
from uuid import UUID

import polars as pl

WIDTHS = (12, 16, 16, 22, 6, 11, 10, 10, 8)
WIDE_COLUMNS, WIDEST_COLUMNS = 100, 1_400
FIRST_CALLER = 10**10

_NEW_KEYS = pl.col("recordId").str.replace(r"^CDR-(\d+50)$", "CDR-9${1}")


def written_once(name):
    def decorate(write):
        @wraps(write)
        def path(files):
            target = files.folder / name
            if not target.exists():
                write(files, target)
            return target

        return property(path)

    return decorate


def write_lines(path, lines, head="", foot=""):
    with path.open("w") as file:
        print(head, lines.str.join("\n").item(), "\n", foot, sep="", end="", file=file)


def _amended(source):
    cell = pl.when(pl.col("recordId").str.ends_with("00")).then(pl.lit("CELL-0"))
    return pl.scan_csv(source, infer_schema=False).with_columns(cellId=cell.otherwise("cellId"))


class Files:
    def __init__(self, folder, rows, seed):
        self.folder, self.rows, self.seed = folder, rows, seed

    def _make_calls(self, rows, path, seed, *options):
        script = Path(__file__).with_name("make_calls.py")
        subprocess.run([sys.executable, script, str(rows), path, str(seed), *options], check=True)

    def _calls(self):
        return pl.read_csv(self.csv, infer_schema=False)

    def _lines(self, *parts):
        return self._calls().select(pl.concat_str(*parts, ignore_nulls=True)).to_series()

    @written_once("calls.csv")
    def csv(self, path):
        self._make_calls(self.rows, path, self.seed)

    @written_once("shuffled.csv")
    def shuffled(self, path):
        self._make_calls(self.rows, path, self.seed, "shuffled")

    @written_once("earlier.csv")
    def earlier(self, path):
        """The same keys, with other values."""
        self._make_calls(self.rows, path, self.seed + 1)

    @written_once("every-other.csv")
    def every_other(self, path):
        pl.read_csv(self.earlier, infer_schema=False).gather_every(2).write_csv(path)

    @written_once("tenfold.csv")
    def tenfold(self, path):
        self._make_calls(self.rows * 10, path, self.seed)

    @written_once("amended.csv")
    def amended(self, path):
        """One row in a hundred has changed."""
        _amended(self.csv).sink_csv(path)

    @written_once("next-day.csv")
    def next_day(self, path):
        """Of a hundred rows, one has changed, one has gone and one is new."""
        _amended(self.csv).with_columns(_NEW_KEYS).sink_csv(path)

    @written_once("tenfold-amended.csv")
    def tenfold_amended(self, path):
        _amended(self.tenfold).sink_csv(path)

    @written_once("tenfold-next-day.csv")
    def tenfold_next_day(self, path):
        _amended(self.tenfold).with_columns(_NEW_KEYS).sink_csv(path)

    @written_once("known-callers.csv")
    def known_callers(self, path):
        """Its callers are scattered over ten times as many numbers."""
        number = pl.col("recordId").hash(self.seed) % (10 * self.rows) + FIRST_CALLER
        self._calls().with_columns(msisdn="+" + number.cast(pl.String)).write_csv(path)

    @written_once("calls.txt")
    def fixed_width(self, path):
        calls = self._calls().fill_null("")
        cells = (pl.nth(index).str.pad_end(width) for index, width in enumerate(WIDTHS))
        write_lines(path, calls.select(pl.concat_str(*cells)).to_series())

    def _json_lines(self):
        def member(name):
            quote = "" if name in ("durationSec", "chargeAmount") else '"'
            return f'{"{" if name == "recordId" else ","}"{name}":{quote}' + pl.col(name) + quote

        return self._lines(*map(member, self._calls().columns), pl.lit("}"))

    @written_once("calls.jsonl")
    def jsonl(self, path):
        write_lines(path, self._json_lines())

    @written_once("calls.json")
    def json(self, path):
        path.write_text("[" + self._json_lines().str.join(",\n").item() + "]")

    @written_once("calls.xml")
    def xml(self, path):
        cells = (f"<{name}>" + pl.col(name) + f"</{name}>" for name in self._calls().columns)
        records = self._lines(pl.lit("<CallDetailRecord>"), *cells, pl.lit("</CallDetailRecord>"))
        write_lines(path, records, "<Calls>\n", "</Calls>\n")

    def _write_gigabyte(self, path, head, records, separator, foot):
        """The records again and again under new keys, up to 1,000 bytes for each row."""
        with path.open("w") as file:
            file.write(head + records)
            rounds = 1
            while file.tell() < 1000 * self.rows:
                file.write(separator + records.replace("CDR-", f"CDR-{rounds}"))
                rounds += 1
            file.write(foot.replace("COUNT", str(rounds * self.rows)))

    @written_once("gigabyte.json")
    def gigabyte_json(self, path):
        records = self._json_lines().str.join(",").item()
        self._write_gigabyte(path, '{"calls":[', records, ",", '],"summary":{"calls":COUNT}}')

    @written_once("gigabyte.xml")
    def gigabyte_xml(self, path):
        records = self.xml.read_text().removeprefix("<Calls>").removesuffix("</Calls>\n")
        self._write_gigabyte(path, "<Calls>", records, "", "</Calls>")

    @written_once("invoice.x12")
    def x12(self, path):
        head = (
            "ISA*00*          *00*          *ZZ*SENDER         *ZZ*RECEIVER       "
            "*260914*0930*^*00501*000000001*0*P*:~\nGS*IN*S*R*20260914*0930*1*X*005010~\nST*810*0001~\n"
        )
        items = self._lines(
            pl.format("IT1**{}*EA*{}**VP*{}~", "durationSec", "chargeAmount", "cellId")
        )
        write_lines(path, items, head, f"SE*{self.rows + 2}*0001~\nGE*1*1~\nIEA*1*000000001~\n")

    @written_once("order.edi")
    def edifact(self, path):
        head = "UNB+UNOC:3+SENDER+RECEIVER+260910:1415+1'\nUNH+1+ORDERS:D:96A:UN'\n"
        items = self._lines(pl.format("LIN+{}++{}:SA'", "durationSec", "recordId"))
        write_lines(path, items, head, f"UNT+{self.rows + 2}+1'\nUNZ+1+1'\n")

    @written_once("payments.ach")
    def nacha(self, path):
        size, batches = 1000, self.rows // 1000
        lines = ["101 876543210 5550001112609060830A094101"]
        for batch in range(batches):
            lines.append(
                f"5220{'COMPANY':36}1555000111PPD{'PAYMENT':16}260908   187654321{batch:07}"
            )
            for number in range(batch * size, (batch + 1) * size):
                lines.append(f"622123456780{number:<17}{100:010}{'':15}{'PAYEE':24}0{number:015}")
            lines.append(f"8220{size:06}{12345678 * size % 10**10:010}{0:012}{100 * size:012}")
            lines[-1] += f"1555000111{'':25}87654321{batch:07}"
        entries, blocks = size * batches, -(-(len(lines) + 1) // 10)
        totals = f"{entries:08}{12345678 * entries % 10**10:010}{0:012}{100 * entries:012}"
        lines.append(f"9{batches:06}{blocks:06}{totals}")
        path.write_text("".join(f"{line:94}\n" for line in lines))

    @written_once("some-bad.csv")
    def some_bad(self, path):
        is_bad = pl.col("recordId").hash(self.seed) % 100 == 0
        spoilt = pl.when(is_bad).then(pl.lit("unknown")).otherwise("msisdn")
        self._calls().with_columns(msisdn=spoilt).write_csv(path)

    @written_once("all-bad.csv")
    def all_bad(self, path):
        self._calls().select(pl.all() + "-is-spoilt").write_csv(path)

    @written_once("wide.csv")
    def wide(self, path):
        """A tenth of the rows, so about as many cells as the call records have."""
        kinds = ("durationSec", "chargeAmount", "cellId")
        columns = {
            f"c{index}": pl.col(kinds[index % 3]).shuffle(index) for index in range(1, WIDE_COLUMNS)
        }
        self._calls().head(self.rows // 10).select(id="recordId", **columns).write_csv(path)

    @written_once("widest.csv")
    def widest(self, path):
        """Half of its cells are empty, or a row would not fit into one of PostgreSQL's pages."""
        number = pl.col("durationSec")
        columns = {
            f"c{index}": pl.when(number.str.contains("[0-4]$")).then(number).shuffle(index)
            for index in range(1, WIDEST_COLUMNS)
        }
        calls = self._calls().head(9 * self.rows // WIDEST_COLUMNS)
        calls.select(id="recordId", **columns).write_csv(path)

    @written_once("prose.csv")
    def prose(self, path):
        """Each cell is a hundred lines of the call records, so it needs its quotes."""
        lines = pl.DataFrame({"c1": self.csv.read_text().splitlines()}).with_row_index("id")
        cells = lines.group_by(pl.col("id") // 100, maintain_order=True)
        cells.agg(pl.col("c1").str.join("\n")).write_csv(path)

    @written_once("calls.zip")
    def zipped(self, path):
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for number, calls in enumerate(self._calls().iter_slices(self.rows // 1000)):
                archive.writestr(f"calls-{number}.csv", calls.write_csv())

    @written_once("uuids.csv")
    def uuids(self, path):
        random = Random(self.seed)
        keys = [str(UUID(int=random.getrandbits(128), version=4)) for _ in range(self.rows)]
        self._calls().with_columns(recordId=pl.Series(keys)).write_csv(path)

    @written_once("cells.csv")
    def cells(self, path):
        cells = self._calls().select(pl.col("cellId").unique())
        cells.with_columns(site="SITE-" + pl.col("cellId").str.tail(2)).write_csv(path)
