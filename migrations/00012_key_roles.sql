-- +goose Up

-- What imports and records sinks have made of a vocabulary key. A stream that hides the key hides that too.
create table key_role (
    folded_key text collate "C",
    -- code: the key of a record's origin code. name: its name. edge: the key of an edge's far end.
    role       text check (role in ('code', 'name', 'edge')),
    -- The entity type and origin of the record or, for an edge, of the far end: /Customer#import.
    scope      text collate "C",
    primary key (folded_key, role, scope)
);

-- 0.1.0 sent hidden values in codes, names and copies. A new load finds those, and sets a synchronized target right.
-- Events and published files stay as they are. A parked event is made again before it is retried.
with hiding as (
    select id, definition #>> '{export,mode}' = 'synchronized' and next_run_at is null as is_mirror from reader
    where role = 'sink' and log_id is null and position is not null
        and jsonb_path_exists(definition, '$.actions[*] ? (@.type == "mask" || @.type == "hash" || @.type == "delete_value")')
), reloaded as (
    update reader set doubt = 'upgrade' where id in (select id from hiding where is_mirror)
)
update parked set outdated = true where reader_id in (select id from hiding);
