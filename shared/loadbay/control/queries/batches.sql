-- Every change of state is a compare-and-set, so a worker that is out of date changes nothing.

-- name: begin_batch
SELECT loadbay.begin_batch($1, $2, $3);

-- name: mint_batch_id
SELECT loadbay.mint_batch_id(), now();

-- name: seal_batch
UPDATE loadbay.batches
SET seal = $2, partition = ($2::json ->> 'partition')::integer,
    first_offset = ($2::json ->> 'first_offset')::bigint, idempotency_key = $3, touched_at = now()
WHERE id = $1 RETURNING true;

-- name: discard_batch
DELETE FROM loadbay.batches WHERE id = $1 AND seal IS NULL RETURNING true;

-- name: advance_batch
UPDATE loadbay.batches
SET status = $3, summary = $4, receipt = coalesce(receipt, $5), touched_at = now(),
    finished_at = CASE WHEN $3 <> 'loading' THEN now() END
WHERE id = $1 AND generation = $2 AND finished_at IS NULL AND seal IS NOT NULL
RETURNING extract(epoch FROM now() - created_at)::float8, pg_notify('loadbay', id::text);

-- name: fail_batch
UPDATE loadbay.batches SET status = 'failed', error = $3, finished_at = now()
WHERE id = $1 AND generation = $2 AND finished_at IS NULL
RETURNING true, pg_notify('loadbay', id::text);

-- name: record_batch
INSERT INTO loadbay.batches
    (id, channel, package, deployment_id, chunk_rows, status, summary, created_at, finished_at)
SELECT $1, $2, package, id, $4, $5, $6, $7, now() FROM loadbay.deployments WHERE id = $3
RETURNING *;

-- name: begin_sending
UPDATE loadbay.batches SET sending = true
WHERE id = $1 AND generation = $2 AND finished_at IS NULL AND NOT sending RETURNING true;

-- name: retry_batch
UPDATE loadbay.batches
SET status = 'validating', error = NULL, sending = false, redrives = 0,
    touched_at = now(), finished_at = NULL
WHERE id = $1 AND status = 'failed' AND seal IS NOT NULL
RETURNING *;

-- name: replay_batch
WITH channel AS (
    SELECT deployment_id FROM loadbay.channels
    WHERE name = (SELECT channel FROM loadbay.batches WHERE id = $1) AND NOT held FOR SHARE
)
UPDATE loadbay.batches
SET status = 'validating', generation = generation + 1, deployment_id = channel.deployment_id,
    summary = '{}', error = NULL, sending = false, redrives = 0,
    touched_at = now(), finished_at = NULL
FROM channel
WHERE id = $1 AND finished_at IS NOT NULL AND seal IS NOT NULL AND NOT expired
RETURNING batches.*;

-- name: touch_batches
UPDATE loadbay.batches SET touched_at = now()
WHERE id IN (
    SELECT id FROM loadbay.batches WHERE id = ANY ($1) AND finished_at IS NULL
    FOR UPDATE SKIP LOCKED
);

-- name: claim_stalled_batches
UPDATE loadbay.batches SET redrives = redrives + 1, touched_at = now()
WHERE id IN (
    SELECT id FROM loadbay.batches
    WHERE status IN ('validating', 'loading') AND seal IS NOT NULL
      AND touched_at < now() - make_interval(secs => $1) * least(1 + redrives, 15)
    ORDER BY id LIMIT 100 FOR UPDATE SKIP LOCKED
)
RETURNING *;

-- name: discard_abandoned_uploads
DELETE FROM loadbay.batches
WHERE status IN ('validating', 'failed') AND seal IS NULL
  AND touched_at < now() - make_interval(secs => $1);

-- name: get_batch
SELECT * FROM loadbay.batches WHERE id = $1;

-- name: get_batch_by_key
SELECT * FROM loadbay.batches WHERE channel = $1 AND idempotency_key = $2;

-- name: list_batches
SELECT * FROM loadbay.batches
WHERE ($1::text[] IS NULL OR channel = ANY ($1))
  AND ($2::text[] IS NULL OR package = ANY ($2))
  AND ($3::text IS NULL OR status = $3)
  AND ($4::uuid IS NULL OR id < $4)
ORDER BY id DESC LIMIT $5;

-- name: count_open_batches
SELECT channel, status, count(*) AS batches,
       extract(epoch FROM now() - min(created_at))::float8 AS oldest_seconds
FROM loadbay.batches WHERE status IN ('validating', 'loading', 'failed') GROUP BY 1, 2;

-- name: save_report_part
INSERT INTO loadbay.report_parts VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING;

-- name: get_report_part
SELECT first_row, frame FROM loadbay.report_parts
WHERE batch_id = $1 AND report_id = $2 AND first_row <= $3 ORDER BY first_row DESC LIMIT 1;
