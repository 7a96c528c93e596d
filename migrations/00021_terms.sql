-- +goose Up

-- A term is a named filter. A stream's definition has its terms written out, so the engine never reads this table.
create table term (
    id          text primary key,
    name        text    not null unique,
    description text    not null,
    filter      jsonb   not null,
    -- The terms that the filter names itself, without those that they name in turn.
    term_ids    text[]  not null,
    version     integer not null default 1,
    created_at  timestamptz not null default now(),
    updated_at  timestamptz not null default now()
);

-- The same for a stream's filter and the conditions of its actions.
alter table stream add column term_ids text[] not null default '{}';

-- Set if the file that was last applied to the stream says whether it is to send. Only then does a query print that.
alter table stream add column execution_declared boolean not null default false;

create or replace view lineage_node (kind, id, name, detail, status, active) as
    select 'RECORDS', 'records', 'Golden records', '', '', false
    union all select 'STREAM', id, name, type, status, false from stream
    union all select 'CONNECTION', id, name, connector, '', active from connection
    union all select 'PIPELINE', id, name, '', '', active from pipeline
    union all select 'TARGET', id, name, connector, health, false from target
    union all select 'TERM', id, name, '', '', false from term;

create or replace view lineage_edge (from_id, to_id) as
    select 'records', id from stream where type = 'EXPORT'
    union all select id, coalesce(feeds_id, target_id) from stream where target_id is not null
    union all select c.id, stream_id from connection c join connection_stream on connection_id = c.id where type = 'SOURCE'
    union all select stream_id, c.id from connection c join connection_stream on connection_id = c.id where type = 'SINK'
    union all select id, target_id from connection where target_id is not null
    union all select id, 'records' from connection where connector = 'records'
    union all select stream_id, pipeline_id from pipeline_input
    union all select id, output_id from pipeline
    union all select unnest(term_ids), id from stream
    union all select unnest(term_ids), id from term;
