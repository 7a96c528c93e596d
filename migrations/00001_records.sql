-- +goose Up

-- One row. A writer locks it until commit, so positions become visible in order
-- and no reader can skip one.
create table record_log (
    singleton        boolean primary key default true check (singleton),
    head             bigint not null default 0,
    -- Changes with vocabulary_key, so that servers can cache that table.
    vocabulary_stamp uuid   not null default gen_random_uuid()
) with (fillfactor = 10);
insert into record_log default values;

-- One row. Versions superseded at or before this position may be gone. It is
-- apart from record_log so that pinning and pruning never wait for a writer.
create table record_horizon (
    singleton boolean primary key default true check (singleton),
    position  bigint not null default 0
);
insert into record_horizon default values;

create table vocabulary_key (
    folded text collate "C" primary key,
    name   text not null,
    type   text not null
);

-- The log. Rows are inserted and pruned, never updated.
create table record_version (
    position     bigint primary key,
    -- The record's version before this entry. A put or delete supersedes it.
    previous     bigint,
    version      bigint      not null,
    -- Set if the record's incoming edges changed: the added_at or removed_at of those edges.
    edges_at     bigint,
    written_at   timestamptz not null,
    created_at   timestamptz,
    record_id    uuid        not null,
    -- put, delete or touch. A touch only says that incoming edges changed.
    kind         "char"      not null check (kind in ('p', 'd', 't')),
    code         text collate "C",
    entity_type  text collate "C",
    name         text,
    display_name text,
    description  text,
    codes        jsonb,
    tags         jsonb,
    aliases      jsonb,
    edges        jsonb,
    -- Canonical texts by key name.
    properties   jsonb
);
create index record_version_by_record on record_version (record_id, position) where kind <> 't';
create unique index record_version_successor on record_version (previous) include (position)
    where previous is not null and kind <> 't';

-- The further codes of current versions, to find the far end of an edge.
create table record_code (
    code      text collate "C",
    record_id uuid,
    primary key (code, record_id)
);

-- Edges by far end. An edge holds for positions in [added_at, removed_at).
create table record_edge (
    id         uuid             not null,
    added_at   bigint           not null,
    removed_at bigint,
    to_code    text collate "C" not null,
    from_code  text collate "C" not null,
    type       text collate "C" not null,
    properties jsonb,
    primary key (id, added_at)
);
create index record_edge_added on record_edge (to_code, added_at, id);
create index record_edge_removed on record_edge (removed_at, to_code) where removed_at is not null;
