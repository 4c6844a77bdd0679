-- name: claim
-- Waits for any other transaction that has claimed the same row.
INSERT INTO loadbay.ledger SELECT $1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12
WHERE NOT EXISTS (SELECT FROM loadbay.ledger WHERE batch_id = $1 AND generation > $2)
ON CONFLICT DO NOTHING

-- name: first_outcome
SELECT first_row, last_row, entry_count, written, superseded, staged, refusals
FROM loadbay.ledger
WHERE (batch_id, generation, unit, sink, chunk) = ($1, $2, $3, $4, $5)

-- name: amend
UPDATE loadbay.ledger SET (written, superseded, staged, refusals) = ($6, $7, $8, $9)
WHERE (batch_id, generation, unit, sink, chunk) = ($1, $2, $3, $4, $5)

-- name: stage
INSERT INTO loadbay.staged_chunks VALUES ($1, $2, $3, $4, $5, $6)

-- name: staged_ordinals
SELECT chunk FROM loadbay.staged_chunks
WHERE (batch_id, generation, unit, sink) = ($1, $2, $3, $4)
ORDER BY chunk

-- name: staged_entries
SELECT entries FROM loadbay.staged_chunks
WHERE (batch_id, generation, unit, sink, chunk) = ($1, $2, $3, $4, $5)

-- name: unstage
DELETE FROM loadbay.staged_chunks WHERE (batch_id, generation, unit) = ($1, $2, $3)

-- name: forget
WITH staged AS (DELETE FROM loadbay.staged_chunks WHERE batch_id = ANY ($1))
DELETE FROM loadbay.ledger WHERE batch_id = ANY ($1)
