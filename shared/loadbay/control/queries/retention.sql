-- A failed batch can still be retried, so it never expires.

-- name: expire_batches
WITH expired AS (
    UPDATE loadbay.batches SET expired = true
    WHERE id IN (
        SELECT id FROM loadbay.batches
        WHERE in_ledger AND NOT expired AND status <> 'failed'
          AND finished_at < now() - $1::float8 * interval '1 day'
          -- An upload in progress has no offsets on record yet, so nothing after it may go.
          AND finished_at < ALL (
              SELECT created_at FROM loadbay.batches WHERE status = 'validating' AND seal IS NULL
          )
        LIMIT 1000 FOR UPDATE SKIP LOCKED
    )
    RETURNING id, (summary #>> '{lines,id}')::uuid AS lines_id
), deleted AS (
    DELETE FROM loadbay.report_parts USING expired
    WHERE batch_id = expired.id AND report_id IS DISTINCT FROM lines_id
)
SELECT count(*) FROM expired;

-- name: list_ledger_deployments
SELECT DISTINCT deployment_id FROM loadbay.batches
WHERE in_ledger AND expired AND finished_at < now();

-- name: list_expired_ledgers
SELECT id FROM loadbay.batches
WHERE in_ledger AND expired AND finished_at < now() AND deployment_id = $1
ORDER BY finished_at LIMIT 1000;

-- name: note_ledgers_removed
UPDATE loadbay.batches SET in_ledger = false WHERE id = ANY ($1);

-- name: trimmable_offsets
SELECT number, least(
    (newest_expired.seal ->> 'last_offset')::bigint + 1,
    (SELECT min(first_offset) FROM loadbay.batches WHERE NOT expired AND partition = number)
)
FROM generate_series(0, (SELECT max(partition) FROM loadbay.batches WHERE expired)) AS number,
LATERAL (
    SELECT seal FROM loadbay.batches WHERE expired AND partition = number
    ORDER BY first_offset DESC LIMIT 1
) AS newest_expired;
