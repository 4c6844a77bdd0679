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

-- name: list_expired_ledgers
SELECT deployment_id, (array_agg(id))[:10000] AS batch_ids FROM loadbay.batches
WHERE in_ledger AND finished_at IS NOT NULL AND expired GROUP BY 1;

-- name: note_ledgers_removed
UPDATE loadbay.batches SET in_ledger = false WHERE id = ANY ($1);

-- name: trimmable_offsets
SELECT (seal ->> 'partition')::integer AS partition,
       least(
           max((seal ->> 'last_offset')::bigint + 1) FILTER (WHERE expired),
           min((seal ->> 'first_offset')::bigint) FILTER (WHERE NOT expired)
       ) AS before_offset
FROM loadbay.batches WHERE seal IS NOT NULL
GROUP BY 1 HAVING bool_or(expired);
