-- +goose Up

alter table reader
    -- Identifies the container's location and name, as stream.place and connection.place do.
    add place          uuid,
    -- The place and the target that reader_sent was last brought up to date for.
    add sent_place     uuid,
    add sent_target    text not null default '',
    -- An event log of 0.1.0, whose records the server lists in reader_sent when it starts.
    add unlisted       boolean not null default false,
    -- The columns that 0.1.0 may have made. It did not note them in the target.
    add former_columns text[],
    drop constraint reader_doubt_check,
    add constraint reader_doubt_check check (doubt in ('start', 'moved', 'restore', 'upgrade'));

update reader r set (place, sent_place, sent_target) = (owner.place, owner.place, coalesce(r.target_id, ''))
from (select id, place from stream union all select id, place from connection where type = 'SINK') owner
where owner.id = r.id;

update reader r set
    unlisted = log_id is null and position is not null and coalesce(definition #>> '{export,mode}' = 'event_log', false),
    former_columns = array(
        select named #>> '{}' from jsonb_path_query(r.definition, '$.fields[*].name') named
        union select named #>> '{}' from stream_definition d, jsonb_path_query(d.definition, '$.export.mappings[*].name') named where stream_id = r.id
        union select unnest('{ChangeType,Sequence,EventId}'::text[]) where r.definition ? 'events'
            or exists (select from stream_definition d where stream_id = r.id and d.definition #>> '{export,mode}' = 'event_log'))
where role = 'sink' and definition is not null;

-- Keeping history is the default now, and has no spelling of its own.
update stream set definition = definition #- '{export,keep_history}' where definition #> '{export,keep_history}' is not null;

-- A load that waits must not empty an event log. It still replaces the synchronized copy of a stream that has become one.
update reader r set replace = false
from stream s
where s.id = r.id and r.replace and s.definition #>> '{export,mode}' = 'event_log'
    and not exists (select from stream_definition d
        where stream_id = s.id and version = s.version - 1 and d.definition #>> '{export,mode}' = 'synchronized');

-- Such a load may have begun to replace the events, so it starts again.
update reader set doubt = 'upgrade' where unlisted and not replace and phase in ('load', 'publish');

-- A queue that waits to go out under an earlier definition must not send what the later one withholds.
update reader set next_at = position
where next_at is not null and (definition -> 'actions' is distinct from next_definition -> 'actions'
    or not coalesce(next_definition #> '{export,mappings}', '[]') @> coalesce(definition #> '{export,mappings}', '[]'));

-- The mode in which a reader has last published each container.
create table reader_copy (
    reader_id    text not null references reader on delete cascade,
    name         text not null,
    place        uuid not null,
    mode         text not null,
    published_at timestamptz not null default now(),
    primary key (reader_id, name, place)
);
insert into reader_copy (reader_id, name, place, mode)
select r.id, container ->> 'Name', c.place, container ->> 'Mode' from stream_copy c join reader r on r.id = c.stream_id;

-- reader_sent now lists the records of event logs too, and keeps each address of a container apart.
alter table reader_sent rename place to container;
alter table reader_sent
    add place       uuid,
    -- What a Delete event needs, as it was exported.
    add code        text,
    add entity_type text,
    -- Names the write that deletes the key. The row goes when that write is settled.
    add leaves_with uuid;
update reader_sent set place = coalesce((select place from reader where id = reader_id), container);
alter table reader_sent drop constraint reader_sent_pkey, add primary key (reader_id, place, container, key);
create index reader_sent_by_key on reader_sent (key);
create index reader_sent_leaving on reader_sent (leaves_with) where leaves_with is not null;

-- An event that outlasts its load gets a negative position, so that it comes before all events of the next load.
alter table parked
    -- The position that such an event had, and the names of the columns in its payload.
    add source   bigint,
    add columns  text[],
    -- Its payload may show what the present definition hides, so it has to be made again.
    add outdated boolean not null default false,
    -- An event keeps these however often it is made.
    add sequence bigint,
    add event_id uuid;

-- These two tell a restore of the cluster's files, which leaves its identity as it is. Null is not known.
alter table home add timeline text, add copied_at timestamptz;
