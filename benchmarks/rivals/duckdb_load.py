"""The call-log job in DuckDB: duckdb_load.py URL TABLE FILE upsert|changed|snapshot.

It makes the package's checks, and prints its seconds, less start-up. For `changed` and `snapshot`
it compares the file with the table in DuckDB, and sends PostgreSQL only the differences.
"""

import sys
import time
from itertools import accumulate
from pathlib import Path

import duckdb
from duckdb_extensions import import_extension
from upserts import FIELDS, PATTERNS, WRITTEN, merge, of

MAX_REMOVED = 0.05
COLUMNS = {  # Each with its type, and its width in a fixed-width file.
    "recordId": ("text", 12),
    "msisdn": ("text", 16),
    "peerMsisdn": ("text", 16),
    "startTime": ("timestamptz", 22),
    "durationSec": ("int", 6),
    "direction": ("text", 11),
    "cellId": ("text", 10),
    "chargeAmount": ("decimal(12, 4)", 10),
    "rateCode": ("text", 8),
}


def reader(path):
    types = {name: type for name, (type, _) in COLUMNS.items()}
    if path.suffix == ".csv":
        return f"read_csv('{path}', auto_detect = false, header = true, columns = {types})"
    if path.suffix != ".txt":
        form = "array" if path.suffix == ".json" else "newline_delimited"
        return f"read_json('{path}', format = '{form}', columns = {types})"
    starts = accumulate((width for _, width in COLUMNS.values()), initial=1)
    cells = (
        f"nullif(rtrim(substr(line, {start}, {width})), '')::{type} AS {name}"
        for (name, (type, width)), start in zip(COLUMNS.items(), starts, strict=False)
    )
    lines = f"read_csv('{path}', auto_detect = false, delim = '|', columns = {{line: text}})"
    return f"(SELECT {', '.join(cells)} FROM {lines})"


def checked(path):
    matches = (f"regexp_matches({name}, '{pattern}')" for name, pattern in PATTERNS.items())
    return f"""(
        SELECT recordId, msisdn, peerMsisdn, startTime, durationSec,
               if(direction = 'originated', 'outgoing', 'incoming'), cellId, chargeAmount,
               direction = 'originated'
        FROM {reader(path)}
        WHERE CASE WHEN {" AND ".join(matches)}
                    AND startTime IS NOT NULL AND durationSec BETWEEN 0 AND 86400
                    AND direction IN ('originated', 'received') AND length(cellId) <= 16
                    AND chargeAmount >= 0
                    AND coalesce(rateCode, 'FLAT') IN ('PEAK', 'OFFPEAK', 'FLAT')
                   THEN true ELSE error('a bad row') END
    ) AS sent ({WRITTEN})"""


def in_postgres(statements):
    db.execute(f"CALL postgres_execute('pg', '{statements}')")


def upsert(sent):
    in_postgres(f"CREATE UNLOGGED TABLE staged AS SELECT {WRITTEN} FROM {table} WITH NO DATA")
    db.execute(f"CALL pg_clear_cache(); INSERT INTO pg.staged FROM {sent}")
    in_postgres(f"{merge(table, 'staged')}; DROP TABLE staged")


def send_differences(sent, removes):
    db.execute(f"""
        CREATE TABLE changes AS
        SELECT coalesce(sent.entry_id, stored.entry_id) AS entry_id, {of("sent")},
               sent.entry_id IS NULL AS is_gone
        FROM {sent} {"FULL" if removes else "LEFT"} JOIN pg.{table} AS stored USING (entry_id)
        WHERE {" OR ".join(f"sent.{name} IS DISTINCT FROM stored.{name}" for name in FIELDS)}""")
    # The planner's estimate of the table's size spares it a second reading.
    size = f"SELECT reltuples FROM pg_class WHERE oid = ''{table}''::regclass"
    ((gone, stored),) = db.execute(
        f"SELECT count_if(is_gone), (FROM postgres_query('pg', '{size}')) FROM changes"
    ).fetchall()
    if gone > MAX_REMOVED * stored:
        sys.exit(f"{gone} of {stored} rows would be removed")
    db.execute("BEGIN; CREATE TABLE pg.changes AS FROM changes")
    in_postgres(f"""
        SET LOCAL enable_hashjoin = off;
        DELETE FROM {table}
        WHERE entry_id = ANY (ARRAY(SELECT entry_id FROM changes WHERE is_gone));
        {merge(table, "(SELECT * FROM changes WHERE NOT is_gone)")};
        DROP TABLE changes""")
    db.execute("COMMIT")


url, table, path, job = sys.argv[1:]
if Path(path).stem == "uuids":
    PATTERNS["recordId"] = "^[0-9a-f-]{36}$"
import_extension("postgres_scanner")
db = duckdb.connect(config={"preserve_insertion_order": False})
db.execute(f"LOAD postgres_scanner; ATTACH '{url}' AS pg (TYPE postgres)")

started = time.perf_counter()
if job == "upsert":
    upsert(checked(Path(path)))
else:
    send_differences(checked(Path(path)), removes=job == "snapshot")
print(time.perf_counter() - started)
