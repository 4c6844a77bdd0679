"""dlt at its quickest, with Arrow tables and COPY, and no checks: dlt_merge.py URL FILE."""

import sys
from tempfile import TemporaryDirectory

import dlt
import polars as pl

url, path = sys.argv[1:]
if path.endswith(".csv"):
    calls = pl.read_csv(path, infer_schema=False)
else:
    calls = pl.read_ndjson(path) if path.endswith(".jsonl") else pl.read_json(path)
outgoing = pl.col("direction") == "originated"
entries = calls.select(
    entry_id="recordId",
    subscriber="msisdn",
    counterparty="peerMsisdn",
    started_at=pl.col("startTime").str.to_datetime("%Y-%m-%dT%H:%M:%SZ", time_zone="UTC"),
    duration_seconds=pl.col("durationSec").cast(pl.Int32),
    bearing=pl.when(outgoing).then(pl.lit("outgoing")).otherwise(pl.lit("incoming")),
    cell_site="cellId",
    rated_amount=pl.col("chargeAmount").cast(pl.Decimal(12, 4)),
    billable=outgoing,
)
with TemporaryDirectory() as state:
    destination = dlt.destinations.postgres(url)
    dlt.pipeline("calls", state, destination=destination, dataset_name="by_dlt").run(
        entries.to_arrow(),
        table_name="call_log",
        write_disposition="merge",
        primary_key="entry_id",
        loader_file_format="csv",
    )
