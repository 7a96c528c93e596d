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

-- A source's parked records name their stream by its place in the list of streams, which now outlasts edits of the connection.
update reader r set state = state || jsonb_build_object('read_at', nullif(served_at, '-infinity'), 'streams',
        (select jsonb_agg(stream_id order by ordinal) from connection_stream where connection_id = r.id))
where role = 'source' and state is not null;

-- These sinks take infinite dates and timestamps as they are.
update reader set definition = definition || '{"infinite": true}', next_definition = next_definition || '{"infinite": true}'
where id in (select id from connection where type = 'SINK' and connector in ('postgres', 'kafka', 'http'));
