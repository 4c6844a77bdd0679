"""The SQL that the DuckDB and polars scripts share."""

FIELDS = (
    *("subscriber", "counterparty", "started_at", "duration_seconds"),
    *("bearing", "cell_site", "rated_amount", "billable"),
)
WRITTEN = ", ".join(("entry_id", *FIELDS))
PATTERNS = {
    "recordId": r"^CDR-[0-9]{4,12}$",
    "msisdn": r"^\+[0-9]{8,15}$",
    "peerMsisdn": r"^\+[0-9]{8,15}$",
}


def of(table):
    return ", ".join(f"{table}.{name}" for name in FIELDS)


def merge(table, rows, only_changed=False):
    """MERGE is quicker than ON CONFLICT, but fails on a repeated key or beside another writer."""
    differs = f"AND ({of('stored')}) IS DISTINCT FROM ({of('sent')})" if only_changed else ""
    return f"""
        MERGE INTO {table} AS stored USING {rows} AS sent ON stored.entry_id = sent.entry_id
        WHEN MATCHED {differs} THEN UPDATE SET ({", ".join(FIELDS)}) = ({of("sent")})
        WHEN NOT MATCHED THEN INSERT ({WRITTEN}) VALUES (sent.entry_id, {of("sent")})"""
