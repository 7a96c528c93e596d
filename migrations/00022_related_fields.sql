-- +goose Up

-- What time it is for the rules within_last and within_next, from a position until that of the next row.
create table record_clock (
    position bigint primary key,
    now      timestamptz not null
);
insert into record_clock values (0, now());

-- The records that may have borrowed from an erased one, and by which hop. The erasure has removed the versions that would tell.
create table record_unlinked (
    position  bigint,
    edge_type text collate "C",
    incoming  boolean,
    record_id uuid,
    primary key (position, edge_type, incoming, record_id)
);

-- A further code stays listed for as long as a version that has it can be read.
alter table record_code add removed_at bigint;
create index record_code_removed on record_code (removed_at) where removed_at is not null;

-- All of a transaction's edges come and go at its first position, while the versions that have them do so a little later.
-- No version before held_from has the edge, and none from held_until on.
-- An edge that came and went in one transaction has added_at = removed_at.
alter table record_edge add from_id uuid, add held_from bigint, add held_until bigint;

-- A query finds a record by its Id, so each edge gets the Ids of its two ends. An Id is a UUID of version 5, made of
-- the code's SHA-1. PostgreSQL has no SHA-1 of its own, and one is needed for the far ends that do not exist yet.
-- +goose StatementBegin
create function pg_temp.id_of(code text) returns uuid language plpgsql immutable as $$
declare
    low32   constant bigint := 4294967295;
    message bytea := uuid_send('6f1d7c52-3b0e-4a8c-9d47-5c2e81b9f0a3') || convert_to(code, 'UTF8');
    state   bigint[] := '{1732584193, 4023233417, 2562383102, 271733878, 3285377520}';
    words   bigint[];
    a bigint; b bigint; c bigint; d bigint; e bigint; mixed bigint;
    id bytea;
begin
    message := message || decode('80' || repeat('00', (119 - length(message) % 64) % 64), 'hex') || int8send(length(message)::bigint * 8);
    for block in 0 .. length(message) / 64 - 1 loop
        a := state[1]; b := state[2]; c := state[3]; d := state[4]; e := state[5];
        for i in 1 .. 80 loop
            if i <= 16 then
                words[i] := ('x' || encode(substr(message, 64 * block + 4 * i - 3, 4), 'hex'))::bit(32)::bigint;
            else
                mixed := words[i - 3] # words[i - 8] # words[i - 14] # words[i - 16];
                words[i] := ((mixed << 1) | (mixed >> 31)) & low32;
            end if;
            mixed := case
                when i <= 20 then (d # (b & (c # d))) + 1518500249
                when i <= 40 then (b # c # d) + 1859775393
                when i <= 60 then ((b & c) | (b & d) | (c & d)) + 2400959708
                else (b # c # d) + 3395469782 end;
            mixed := (mixed + ((a << 5) | (a >> 27)) + e + words[i]) & low32;
            e := d; d := c; c := ((b << 30) | (b >> 2)) & low32; b := a; a := mixed;
        end loop;
        state := array[(state[1] + a) & low32, (state[2] + b) & low32, (state[3] + c) & low32, (state[4] + d) & low32, (state[5] + e) & low32];
    end loop;
    id := substr(int8send(state[1]), 5) || substr(int8send(state[2]), 5) || substr(int8send(state[3]), 5) || substr(int8send(state[4]), 5);
    id := set_byte(id, 6, (get_byte(id, 6) & 15) | 80);
    id := set_byte(id, 8, (get_byte(id, 8) & 63) | 128);
    return encode(id, 'hex')::uuid;
end $$;
-- +goose StatementEnd

create temporary table code_id (code text collate "C" primary key, id uuid not null) on commit drop;
insert into code_id select code, record_id from record_version
where code <> '' and exists (select from record_edge) on conflict do nothing;
insert into code_id select code, pg_temp.id_of(code)
from (select edge ->> 'to' from record_version, jsonb_array_elements(edges) edge union select from_code from record_edge) named (code)
where not exists (select from code_id where code = named.code offset 0);
drop function pg_temp.id_of;

update record_version set edges = (
    select jsonb_agg(edge || jsonb_build_object('id', (select id from code_id where code = edge ->> 'to')) order by n)
    from jsonb_array_elements(edges) with ordinality listed (edge, n))
where edges is not null;
update record_edge set from_id = (select id from code_id where code = from_code), held_from = added_at, held_until = removed_at;

alter table record_edge alter from_id set not null, alter held_from set not null;
create index record_edge_by_type on record_edge (type, to_code, from_id, held_from);

-- Set while a reader is in the middle of the entry after its position: the last of the records that it has dealt with there.
alter table reader add fanout_after text not null default '';
