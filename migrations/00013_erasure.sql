-- +goose Up

alter table erasure
    add versions     bigint   not null default 0,
    -- Some of the records that had an edge to or from it, each with the fields that shared a value, and the number of all.
    add linked       jsonb    not null default '[]',
    add linked_count bigint   not null default 0,
    -- The position up to which each data stream has been searched, by log.
    add searched     jsonb    not null default '{}',
    -- Hashes of its values that a present definition names. The earlier definitions are purged once none does.
    add named        bytea[],
    -- An erasure of 0.1.0, which has not been through the data streams yet.
    add unsearched   boolean  not null default false;

update erasure e set
    unsearched = true,
    versions = coalesce((select (after ->> 'versions')::bigint from audit
        where kind = 'record' and resource_id = e.record_id::text and action = 'erase' order by id desc limit 1), 0);

-- A pending deletion is now either a container's or a sink's. A sink is owed the entries of its log in (after, until].
alter table erasure_pending
    alter copy_id drop not null,
    add sink_id       text,
    add log_id        text collate "C",
    add after         bigint,
    add until         bigint,
    -- One attempt runs at a time, so that none is still on its way when the erasure is lifted.
    add claimed_until timestamptz not null default '-infinity';

-- The deletes that an erasure has written under a key which may be one of the record's values. Each goes once the sinks have it.
create table erasure_tombstone (
    log_id   text collate "C" not null,
    position bigint not null,
    primary key (log_id, position)
);

-- Each pair of streams that a pipeline has joined, also after it has been edited or deleted.
create table pipeline_route (
    input_id  text not null references stream on delete cascade,
    output_id text not null references stream on delete cascade,
    primary key (input_id, output_id)
);
insert into pipeline_route select distinct stream_id, output_id from pipeline_input join pipeline on id = pipeline_id;
