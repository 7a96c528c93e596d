-- +goose Up

-- While a source takes a snapshot for a change stream: the entries that it has found to be right, and so has not written again.
create table data_confirmed (
    reader_id text             not null references reader on delete cascade,
    log_id    text collate "C" not null,
    position  bigint           not null,
    primary key (reader_id, log_id, position)
);

-- While a source repeats a snapshot for an append stream: the rows that the interrupted one stored, and that have yet to come again.
create table data_expected (
    reader_id text             not null references reader on delete cascade,
    log_id    text collate "C" not null,
    digest    uuid             not null
);
create index data_expected_by_digest on data_expected (reader_id, log_id, digest);

-- The rows that an erasure has removed from a stream, and that a source must not write again. Each is a hash of some of its fields.
create table data_erased (
    log_id    text collate "C" not null,
    digest    bytea            not null,
    -- The fields that were hashed, counted from 1.
    slots     integer[]        not null,
    record_id uuid             not null references erasure (record_id) on delete cascade deferrable initially deferred,
    primary key (log_id, digest, record_id)
);
create index data_erased_by_record on data_erased (record_id);

-- A source's parked records name their stream by its place in the list of streams, which now outlasts edits of the connection.
update reader r set state = state || jsonb_build_object('read_at', nullif(served_at, '-infinity'), 'streams',
        (select jsonb_agg(stream_id order by ordinal) from connection_stream where connection_id = r.id))
where role = 'source' and state is not null;

-- These sinks take infinite dates and timestamps as they are.
update reader set definition = definition || '{"infinite": true}', next_definition = next_definition || '{"infinite": true}'
where id in (select id from connection where type = 'SINK' and connector in ('postgres', 'kafka', 'http', 'file'));
