-- name: fingerprint
-- Any change to the table, a column, an index, a trigger or a rule gives a catalog row a new `xmin`.
-- A trigger of a partition may be on any table.
SELECT concat(
    c.oid, ' ', c.xmin,
    ARRAY(SELECT xmin FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 ORDER BY attnum),
    ARRAY(SELECT xmin FROM pg_index WHERE indrelid = c.oid),
    CASE WHEN c.relkind = 'p' THEN (SELECT count(*) || ' ' || max(oid) FROM pg_trigger)
         WHEN c.relhastriggers THEN ARRAY(SELECT xmin FROM pg_trigger WHERE tgrelid = c.oid)::text END,
    CASE WHEN c.relhasrules THEN ARRAY(SELECT xmin FROM pg_rewrite WHERE ev_class = c.oid) END
)
FROM pg_class c WHERE c.oid = to_regclass($1)

-- name: table
SELECT
    c.oid,
    obj_description(c.oid, 'pg_class') AS comment,
    c.relrowsecurity AS has_row_security,
    -- A rule on DELETE acts like a trigger. The types below are those of UPDATE and INSERT.
    c.relhasrules OR cardinality(trigger_types) > 0 AS has_triggers,
    ARRAY(
        SELECT rulename::text FROM pg_rewrite WHERE ev_class = c.oid AND ev_type IN ('2', '3')
        ORDER BY 1
    ) AS write_rules,
    -- The bits are those of a row, of BEFORE and of INSERT.
    EXISTS (SELECT FROM unnest(trigger_types) AS type WHERE type & 7 = 7) AS has_insert_trigger,
    c.relkind = 'p' AS is_partitioned,
    c.relkind = 'r' AND c.relhassubclass AS has_heirs,
    EXISTS (SELECT FROM pg_constraint WHERE conrelid = ANY (family) AND contype = 'x') AS has_exclusion,
    -- An index that is a partition is part of one of the table's own.
    EXISTS (
        SELECT FROM pg_index JOIN pg_class i ON i.oid = indexrelid
        WHERE indrelid = ANY (family) AND indrelid <> c.oid AND indisunique AND NOT i.relispartition
    ) AS has_unique_part,
    EXISTS (
        SELECT FROM pg_index, pg_collation
        WHERE indrelid = c.oid AND oid = ANY (indcollation) AND NOT collisdeterministic
    ) AS has_loose_collation,
    c.relkind = 'r' AND NOT (c.relispartition OR c.relhassubclass OR c.relhasrules)
        AND getdatabaseencoding() = 'UTF8'
        AND NOT EXISTS (
            SELECT FROM pg_constraint WHERE conrelid = c.oid AND contype NOT IN ('p', 'u', 'n')
        ) AS is_plain,
    ARRAY(
        SELECT DISTINCT confrelid FROM pg_constraint WHERE conrelid = ANY (family) AND contype = 'f'
    ) AS parents
FROM pg_class c, LATERAL (
    WITH RECURSIVE member (oid) AS (
        SELECT c.oid UNION SELECT inhrelid FROM member JOIN pg_inherits ON inhparent = member.oid
    )
    SELECT array_agg(oid) FROM member
) AS with_partitions_and_heirs (family), LATERAL (
    SELECT ARRAY(SELECT tgtype FROM pg_trigger WHERE tgrelid = ANY (family) AND NOT tgisinternal)
) AS triggers (trigger_types)
WHERE c.oid = to_regclass($1) AND c.relkind IN ('r', 'p')

-- name: relatives
-- This query and those below it are parts of the one above.
WITH RECURSIVE link AS (
    SELECT is_up, near, far
    FROM pg_constraint,
         LATERAL (VALUES (true, conrelid, confrelid), (false, confrelid, conrelid))
         AS way (is_up, near, far)
    WHERE contype = 'f'
), reached AS (
    SELECT is_up, far FROM link WHERE near = own_table.oid
    UNION
    SELECT link.is_up, link.far FROM reached JOIN link
    ON (link.is_up, link.near) = (reached.is_up, reached.far)
)
SELECT is_up, nspname, relname
FROM reached JOIN pg_class c ON c.oid = far JOIN pg_namespace n ON n.oid = relnamespace

-- name: cascades
SELECT
    nspname, relname,
    ARRAY(
        SELECT ARRAY[own.attname, referred.attname] FROM unnest(conkey, confkey) AS pair (near, far)
        JOIN pg_attribute own ON (own.attrelid, own.attnum) = (conrelid, near)
        JOIN pg_attribute referred ON (referred.attrelid, referred.attnum) = (confrelid, far)
    ) AS columns,
    confdeltype NOT IN ('a', 'r') AS on_delete,
    confupdtype NOT IN ('a', 'r') AS on_update
FROM pg_constraint JOIN pg_class c ON c.oid = conrelid JOIN pg_namespace n ON n.oid = relnamespace
WHERE confrelid = own_table.oid AND NOT (confdeltype IN ('a', 'r') AND confupdtype IN ('a', 'r'))

-- name: columns
-- Follows each domain down to its base type.
WITH RECURSIVE typed AS (
    SELECT attnum, atttypid AS type, atttypmod AS modifier, attnotnull AS not_null,
           atthasdef OR attidentity <> '' AS has_default
    FROM pg_attribute WHERE attrelid = own_table.oid AND attnum > 0 AND NOT attisdropped
    UNION ALL
    SELECT attnum, typbasetype, typtypmod, not_null OR typnotnull,
           has_default OR typdefault IS NOT NULL
    FROM typed JOIN pg_type ON oid = type AND typtype = 'd'
)
SELECT
    a.attname AS name,
    CASE WHEN t.typtype = 'e' THEN 'enum'
         WHEN t.typnamespace = 'pg_catalog'::regnamespace AND t.typcategory <> 'A' THEN t.typname
         WHEN t.typname = 'citext' THEN t.typname
         ELSE format_type(t.oid, -1) END AS type_name,
    format_type(t.oid, modifier) AS type_with_sizes,
    format('%s.%I', t.typnamespace::regnamespace, t.typname) AS type_sql,
    a.atttypid <> t.oid AS is_domain,
    not_null,
    has_default,
    CASE WHEN a.attidentity <> ''
         THEN format('nextval(%L)', pg_get_serial_sequence(own_table.oid::regclass::text, a.attname))
         ELSE coalesce(
             (SELECT pg_get_expr(adbin, own_table.oid) FROM pg_attrdef WHERE (adrelid, adnum) = (own_table.oid, a.attnum)),
             (SELECT pg_get_expr(typdefaultbin, 0) FROM pg_type WHERE oid = a.atttypid)
         ) END AS default_sql,
    EXISTS (
        SELECT FROM pg_depend JOIN pg_proc p ON (refclassid, refobjid) = ('pg_proc'::regclass, p.oid)
        WHERE (classid, objid) IN (
            SELECT 'pg_attrdef'::regclass, oid FROM pg_attrdef WHERE (adrelid, adnum) = (own_table.oid, a.attnum)
            UNION ALL SELECT 'pg_type'::regclass, a.atttypid
        ) AND provolatile = 'v'
        AND prolang NOT IN (SELECT oid FROM pg_language WHERE lanname IN ('c', 'internal'))
    ) AS calls_own_function,
    a.attgenerated <> '' AS is_computed,
    a.attgenerated <> '' OR a.attidentity = 'a' AS is_generated
FROM typed
JOIN pg_type t ON t.oid = type AND t.typtype <> 'd'
JOIN pg_attribute a ON a.attrelid = own_table.oid AND a.attnum = typed.attnum
ORDER BY a.attnum

-- name: indexes
SELECT
    ARRAY(
        SELECT attname FROM unnest(i.indkey) WITH ORDINALITY AS k (number, place)
        JOIN pg_attribute ON attrelid = own_table.oid AND attnum = number ORDER BY place
    ) AS columns,
    ARRAY(
        SELECT nullif(oid, 0)::regcollation::text FROM unnest(i.indcollation) AS oid
    ) AS key_collations,
    i.indisunique AS is_unique,
    i.indisvalid AND i.indimmediate AND i.indexprs IS NULL AND i.indpred IS NULL
        AND m.amname IN ('btree', 'hash', 'brin') AS is_plain,
    i.indisprimary AS is_primary
FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid JOIN pg_am m ON m.oid = c.relam
WHERE i.indrelid = own_table.oid
