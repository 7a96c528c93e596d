-- +goose Up

-- How often a pipeline's result has a parked row. The row is unparked when all its copies have been taken back.
alter table parked add copies bigint not null default 1;

-- A source's or a pipeline's last step has left records that it knows of for the next.
alter table reader add catching_up boolean not null default false;

-- A pipeline that 0.1.0 stored. The server sets its output right when it starts, which takes the pipeline's plan.
alter table pipeline add outdated boolean not null default false;
update pipeline set outdated = true;

-- +goose StatementBegin

-- Only the first separator of a pair splits it. Empty pairs count, except at the end.
create or replace function sql_text_to_map(v text, between_pairs text, within_pair text) returns jsonb language plpgsql stable strict as $$
declare
    pairs text[] := regexp_split_to_array(v collate "C", between_pairs);
begin
    while pairs[cardinality(pairs)] = '' loop
        pairs := trim_array(pairs, 1);
    end loop;
    return (select coalesce(jsonb_object_agg(case when split then left(pair, starts - 1) else pair end, case when split then substr(pair, ends) end), '{}')
            from unnest(pairs) pair,
                lateral (select regexp_instr(pair collate "C", within_pair) as starts, regexp_instr(pair collate "C", within_pair, 1, 1, 1) as ends) first,
                lateral (select starts > 0 as split) found);
end $$;

-- Makes a LIKE pattern in which a backslash escapes only _, % and itself, and is plain text before anything else.
create function sql_like_pattern(pattern text) returns text language sql immutable strict parallel safe
    return case when strpos(pattern, E'\\') = 0 then pattern else regexp_replace(pattern collate "C", E'(\\\\[_%\\\\])|(\\\\)', E'\\1\\2\\2', 'g') end;

-- Gives the array of all that a path with a wildcard finds, or null if the part before the wildcard finds no array or object.
create function sql_json_matches(v jsonb, stem jsonpath, path jsonpath) returns jsonb language plpgsql immutable strict as $$
begin
    return case when jsonb_typeof(jsonb_path_query_first(v, stem, '{}', true)) in ('array', 'object') then jsonb_path_query_array(v, path, '{}', true) end;
end $$;

-- +goose StatementEnd
