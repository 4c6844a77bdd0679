"""lxml checks each row against the XSD, and asyncpg upserts: lxml_rows.py XSD FILE [URL]."""

import asyncio
import csv
import sys
from datetime import datetime
from decimal import Decimal
from pathlib import Path

import asyncpg
from lxml import etree

UPSERT = """
INSERT INTO baseline_log VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)
ON CONFLICT (entry_id) DO UPDATE SET
    subscriber = $2, counterparty = $3, started_at = $4, duration_seconds = $5, bearing = $6,
    cell_site = $7, rated_amount = $8, billable = $9
"""


def from_csv(path, schema):
    with Path(path).open(newline="") as file:
        for row in csv.DictReader(file):
            record = etree.Element("CallDetailRecord")
            for name, text in row.items():
                if text:
                    etree.SubElement(record, name).text = text
            schema.assertValid(record)
            yield row


def from_xml(path, schema):
    for _, record in etree.iterparse(path, tag="CallDetailRecord"):
        schema.assertValid(record)
        yield {cell.tag: cell.text for cell in record}
        record.clear()


def entry(row):
    outgoing = row["direction"] == "originated"
    return (
        row["recordId"],
        row["msisdn"],
        row["peerMsisdn"],
        datetime.fromisoformat(row["startTime"]),
        int(row["durationSec"]),
        "outgoing" if outgoing else "incoming",
        row["cellId"],
        Decimal(row["chargeAmount"]),
        outgoing,
    )


async def load(url, rows):
    connection = await asyncpg.connect(url)
    await connection.executemany(UPSERT, map(entry, rows))


xsd, path, *url = sys.argv[1:]
rows = (from_xml if path.endswith(".xml") else from_csv)(path, etree.XMLSchema(file=xsd))
if url:
    asyncio.run(load(*url, rows))
else:
    print(sum(1 for _ in rows))
