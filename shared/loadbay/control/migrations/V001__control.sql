CREATE TABLE loadbay.deployments (
    id      text PRIMARY KEY,
    package text NOT NULL,
    version text NOT NULL,
    archive bytea NOT NULL
);

-- Each request to make a deployment live. Orchestrators settle them in order.
CREATE TABLE loadbay.activations (
    id            bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    deployment_id text NOT NULL REFERENCES loadbay.deployments,
    origin        text UNIQUE,  -- A watched file, so that it is deployed only once.
    state         text NOT NULL DEFAULT 'pending' CHECK (state IN ('pending', 'done', 'refused')),
    findings      json NOT NULL DEFAULT '[]',
    requested_at  timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE loadbay.channels (
    name          text PRIMARY KEY,
    package       text NOT NULL,
    deployment_id text NOT NULL REFERENCES loadbay.deployments,
    held          boolean NOT NULL DEFAULT false,  -- New batches wait for a migration.
    created_at    timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE loadbay.store_checks (
    store   text PRIMARY KEY,
    problem text
);

CREATE TABLE loadbay.batches (
    id              uuid PRIMARY KEY,
    channel         text NOT NULL,
    package         text NOT NULL,  -- The one that had the channel then.
    deployment_id   text NOT NULL,
    generation      integer NOT NULL DEFAULT 0,
    chunk_rows      integer NOT NULL,
    status          text NOT NULL DEFAULT 'validating',
    seal            json,  -- Null until Kafka has acknowledged the whole upload.
    partition       integer,  -- These two repeat the seal, for retention to search.
    first_offset    bigint,
    idempotency_key text,
    receipt         json,  -- Null unless the verdict accepted the batch.
    summary         json NOT NULL DEFAULT '{}',
    error           text,
    sending         boolean NOT NULL DEFAULT false,
    redrives        integer NOT NULL DEFAULT 0,
    expired         boolean NOT NULL DEFAULT false,  -- Its upload and reports may be gone.
    in_ledger       boolean NOT NULL DEFAULT true,
    created_at      timestamptz NOT NULL DEFAULT now(),
    touched_at      timestamptz NOT NULL DEFAULT now(),
    finished_at     timestamptz
);
CREATE INDEX ON loadbay.batches (channel, id);
CREATE UNIQUE INDEX batches_idempotency ON loadbay.batches (channel, idempotency_key)
    WHERE idempotency_key IS NOT NULL;
CREATE INDEX ON loadbay.batches (id) WHERE status IN ('validating', 'loading', 'failed');
CREATE INDEX ON loadbay.batches (expired, partition, first_offset) WHERE partition IS NOT NULL;
CREATE INDEX ON loadbay.batches (finished_at) WHERE in_ledger AND finished_at IS NOT NULL;

-- Issues, dead letters and line numbers, as compressed Arrow frames.
CREATE TABLE loadbay.report_parts (
    batch_id  uuid NOT NULL,
    report_id uuid NOT NULL,
    first_row bigint NOT NULL,
    frame     bytea NOT NULL,
    PRIMARY KEY (batch_id, report_id, first_row)
);
ALTER TABLE loadbay.report_parts ALTER frame SET STORAGE EXTERNAL;

-- The last tick given to a batch: milliseconds since 1970, times 4096, plus a fraction.
CREATE TABLE loadbay.clock (tick bigint NOT NULL);
INSERT INTO loadbay.clock VALUES (0);

-- A UUIDv7 above every earlier one. The clock's row stays locked until the caller commits.
CREATE FUNCTION loadbay.mint_batch_id() RETURNS uuid LANGUAGE plpgsql AS $$
DECLARE
    minted bigint;
BEGIN
    UPDATE loadbay.clock
    SET tick = greatest(tick + 1, (extract(epoch FROM clock_timestamp()) * 4096000)::bigint)
    RETURNING tick INTO minted;
    RETURN lpad(to_hex(minted >> 12), 12, '0') || '7' || lpad(to_hex(minted & 4095), 3, '0')
        || right(replace(gen_random_uuid()::text, '-', ''), 16);
END $$;

-- The channel is read after the clock is locked, so no batch slips past a hold that has committed.
CREATE FUNCTION loadbay.begin_batch(text, text, integer) RETURNS uuid LANGUAGE plpgsql AS $$
DECLARE
    minted uuid := loadbay.mint_batch_id();
BEGIN
    INSERT INTO loadbay.batches (id, channel, package, deployment_id, chunk_rows)
    SELECT minted, name, package, deployment_id, $3 FROM loadbay.channels
    WHERE name = $1 AND deployment_id = $2 AND NOT held;
    RETURN CASE WHEN FOUND THEN minted END;
END $$;
