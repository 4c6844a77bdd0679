-- name: begin_batch
SELECT loadbay.begin_batch($1, $2, $3, $4, $5, $6);

-- name: begin_in_process
INSERT INTO loadbay.batches
    (id, channel, package, deployment_id, chunk_rows, may_repeat, is_preview, overwrite,
     allow_removals, in_process)
SELECT loadbay.mint_batch_id(), $1, package, id, $3, $4, $5, $6, $7, true
FROM loadbay.deployments WHERE id = $2
RETURNING id;

-- name: hold_in_process
-- A pooler keeps a lock only within a transaction. This one has no snapshot, so it delays no vacuum.
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config(name, '0', true) FROM pg_settings
WHERE name IN ('idle_in_transaction_session_timeout', 'transaction_timeout');
SELECT pg_advisory_xact_lock(hashtextextended('{id}', 0));

-- name: list_orphans
SELECT * FROM loadbay.batches
WHERE finished_at IS NULL
  AND CASE WHEN in_process AND finished_at IS NULL
           THEN pg_try_advisory_xact_lock_shared(hashtextextended(id::text, 0)) END;

-- name: seal_batch
-- Equal files are sealed one at a time, so the later one always sees the earlier.
UPDATE loadbay.batches
SET state = CASE WHEN seal IS NULL THEN $3 ELSE state END,
    seal = $4, sha256 = $4::json ->> 'sha256', partition = ($4::json ->> 'partition')::integer,
    first_offset = ($4::json ->> 'first_offset')::bigint, idempotency_key = $5, files = $6,
    touched_at = now(),
    sealed_at = coalesce(sealed_at, (
        SELECT clock_timestamp()
        FROM pg_advisory_xact_lock(hashtextextended(channel || ($4::json ->> 'sha256'), 0))
    ))
WHERE id = $1 AND (state = ANY ($2) OR seal IS NOT NULL)
RETURNING true;

-- name: discard_batch
DELETE FROM loadbay.batches WHERE id = $1 AND state = 'receiving' RETURNING true;

-- name: move_batch
WITH moved AS (
    UPDATE loadbay.batches
    SET state = $4, touched_at = now(), finished_at = CASE WHEN $5 THEN now() END,
        waiting_for = NULL, waiting_since = NULL {changes}
    WHERE id = $1 AND generation = $2 AND state = ANY ($3)
      AND (waiting_for IS NOT NULL OR redrives > 0 OR NOT $7)
    RETURNING *
), posted AS (
    INSERT INTO loadbay.outbox (batch_id, generation, deployment_id, effect)
    SELECT id, generation, deployment_id, $6::text FROM moved WHERE $6 IS NOT NULL
    RETURNING pg_notify('loadbay', 'outbox')
)
SELECT *, pg_notify('loadbay', id::text) FROM moved;

-- name: lock_replay
-- No hold and no expiry can come between this and the end of the transaction.
SELECT channels.deployment_id FROM loadbay.batches
JOIN loadbay.channels ON (name, channels.package) = (channel, batches.package)
WHERE id = $1 AND NOT (held OR expired) AND partition IS NOT NULL
FOR SHARE OF channels FOR UPDATE OF batches;

-- name: save_counts
UPDATE loadbay.batches
SET summary = jsonb_set(summary::jsonb, '{counts}', $4::json::jsonb), touched_at = now()
WHERE id = $1 AND generation = $2 AND state = ANY ($3)
RETURNING true;

-- name: touch_batches
UPDATE loadbay.batches SET touched_at = now()
WHERE id IN (
    SELECT id FROM loadbay.batches
    WHERE id = ANY ($1) AND finished_at IS NULL AND (state = 'receiving') = $2
    FOR UPDATE SKIP LOCKED
);

-- name: claim_stalled_batches
UPDATE loadbay.batches SET redrives = redrives + 1, touched_at = now()
WHERE id IN (
    SELECT id FROM loadbay.batches
    WHERE finished_at IS NULL AND partition IS NOT NULL AND state <> 'undoing'
      AND touched_at < now() - make_interval(secs => $1) * least(1 + redrives, 15)
    ORDER BY id LIMIT 100 FOR UPDATE SKIP LOCKED
)
RETURNING *;

-- name: discard_silent_uploads
DELETE FROM loadbay.batches
WHERE finished_at IS NULL AND state = 'receiving' AND NOT in_process
  AND touched_at < now() - make_interval(secs => $1);

-- name: claim_effects
UPDATE loadbay.outbox
SET attempts = attempts + 1, due_at = now() + make_interval(secs => 2 ^ least(attempts, 8))
FROM loadbay.batches
WHERE batches.id = batch_id AND outbox.id IN (
    SELECT id FROM loadbay.outbox WHERE due_at <= now() AND effect = ANY ($1)
    ORDER BY due_at, id LIMIT 100 FOR UPDATE SKIP LOCKED
)
RETURNING outbox.id, effect, batch_id, channel, outbox.deployment_id, outbox.generation, chunk_rows,
          is_preview, origin;

-- name: finish_effect
DELETE FROM loadbay.outbox WHERE id = $1 RETURNING pg_notify('loadbay', batch_id::text);

-- name: list_fences
SELECT FROM loadbay.outbox WHERE batch_id = $1 AND effect = 'fence';

-- name: count_takeovers
SELECT open FROM loadbay.takeovers WHERE (batch_id, stream) = ($1, $2);

-- name: add_takeovers
INSERT INTO loadbay.takeovers VALUES ($1, $2, $3)
ON CONFLICT (batch_id, stream) DO UPDATE SET open = takeovers.open + $3;

-- name: forget_takeovers
DELETE FROM loadbay.takeovers WHERE batch_id = $1;

-- name: get_batch
SELECT * FROM loadbay.batches WHERE id = $1;

-- name: get_batch_by_key
SELECT batches.* FROM loadbay.batches
JOIN loadbay.channels ON (name, channels.package) = (channel, batches.package)
WHERE channel = $1 AND idempotency_key = $2;

-- name: find_original
-- One that is still being checked will be accepted if this one is, since they have the same bytes.
SELECT (
    SELECT other.id FROM loadbay.batches other
    WHERE (other.channel, other.sha256, other.package) = (this.channel, this.sha256, this.package)
      AND other.id <> this.id AND other.origin IS NULL AND NOT other.is_preview
      AND (other.accepted OR other.state = 'validating' OR ($2 AND other.state = 'abandoned' AND (
          (other.summary #>> '{counts,written}')::bigint > 0
          OR other.id IN (SELECT batch_id FROM loadbay.outbox WHERE effect = 'fence')
      )))
      -- This one may be a retry, and the file sent again in the meantime.
      AND (other.sealed_at < this.sealed_at OR (other.accepted AND other.repeat_of IS NULL))
    ORDER BY other.id DESC LIMIT 1
)
FROM loadbay.batches this WHERE id = $1;

-- name: list_between
SELECT deployment_id, channel, state = 'receiving', max(id::text) FROM loadbay.batches
WHERE id > least($1::uuid, $2::uuid) AND id < greatest($1, $2)
  AND (state <> 'rejected' OR generation > 0) AND state <> 'undone' AND NOT is_preview
  AND (channel, sha256) IS DISTINCT FROM (SELECT (channel, sha256) FROM loadbay.batches WHERE id = $1)
GROUP BY 1, 2, 3;

-- name: list_batches
SELECT batches.* FROM loadbay.batches LEFT JOIN loadbay.open_uploads open USING (id)
WHERE ($1::text[] IS NULL OR batches.channel = ANY ($1))
  AND ($2::text[] IS NULL OR package = ANY ($2))
  AND ($3::text[] IS NULL OR state = ANY ($3))
  AND ($4::text IS NULL OR CASE $15::text WHEN '' THEN strpos(lower(files), lower($4))
       ELSE strpos(translate(lower(files), $15, $16), translate(lower($4), $15, $16)) END > 0)
  AND ($5::timestamptz IS NULL OR created_at >= $5)
  AND ($6::timestamptz IS NULL OR created_at < $6)
  AND ($7::boolean IS NULL OR is_preview = $7)
  AND ($8::boolean IS NULL OR (corrects IS NOT NULL) = $8)
  AND ($9::boolean IS NULL OR (repeat_of IS NOT NULL) = $9)
  AND ($10::boolean IS NULL OR (open.id IS NOT NULL) = $10)
  AND ($10 IS NOT TRUE OR state IN ('loaded-with-errors', 'rejected'))  -- For the planner.
  AND ($11::uuid IS NULL OR origin = $11 OR repeat_of = $11)
  AND ($12::uuid IS NULL OR waiting_for = $12)
  AND ($13::uuid IS NULL OR batches.id < $13)
ORDER BY batches.id DESC LIMIT $14;

-- name: list_left_open
SELECT open.id AS upload, batches.*
FROM loadbay.open_uploads open JOIN loadbay.batches ON batches.id = open.latest
WHERE open.id = ANY ($1);

-- name: count_open_batches
SELECT channel, state, count(*), extract(epoch FROM now() - min(created_at))::float8
FROM loadbay.batches WHERE finished_at IS NULL OR (state = 'failed' AND NOT is_preview) GROUP BY 1, 2;
