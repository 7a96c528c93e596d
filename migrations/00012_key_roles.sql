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

-- 0.1.0 sent hidden values in codes, names and copies. A new load finds those, and sets the target right.
-- An event log keeps its events, and a file is not changed once it is published, so they need none.
update reader set doubt = 'upgrade'
where role = 'sink' and log_id is null and position is not null and next_run_at is null
    and definition #>> '{export,mode}' = 'synchronized'
    and jsonb_path_exists(definition, '$.actions[*] ? (@.type == "mask" || @.type == "hash" || @.type == "delete_value")');
