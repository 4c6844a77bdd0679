"""Uploads the call-log sample to the local stack, and shows what became of it."""

import asyncio
import os
from pathlib import Path

import asyncpg

from loadbay import Client
from loadbay.cli.output import print_table
from loadbay.devstack.home import read_state

SAMPLE = Path("examples/call-log/sample/call-logs.csv")
ROWS = """
SELECT entry_id, subscriber, bearing, duration_seconds, rated_amount, billable::text
FROM call_log WHERE _batch_id = $1 ORDER BY entry_id
"""
NEXT = """
Try next:
  Send a bad file    curl {url}/channels/cdr-upload -H 'X-Api-Key: {key}' \\
                       -H 'Content-Type: text/csv' --data-binary @{bad}
  Open the console   {url}, with the key {key}
  Query the table    .venv/bin/loadbay sql 'SELECT * FROM call_log'
  Load your own      .venv/bin/loadbay init my-package --from my-file.csv
  Stop               make down"""


async def rows_of(database_url, batch_id):
    connection = await asyncpg.connect(database_url)
    try:
        return await connection.fetch(ROWS, batch_id)
    finally:
        await connection.close()


stack = read_state()
key = os.environ["CDR_UPLOAD_API_KEY"]
client = Client(stack.url, key)
batch = client.upload("cdr-upload", SAMPLE, repeat=True)  # The demo may have run before.

print(f"\nUploaded {SAMPLE} as batch {batch.id}: {batch.counts['accepted']} records accepted.")
print(f"The batch is {batch.status}. Its rows in the table call_log:")
rows = asyncio.run(rows_of(stack.database_url, batch.id))
print_table(list(rows[0].keys()), rows)

bad = SAMPLE.with_name("call-logs-with-a-bad-row.csv")
print(NEXT.format(url=client.url, key=key, bad=bad))
