-- +goose Up

-- An ordering rule whose operands are all numbers now compares a text field as numbers. A stream that has one, in its
-- filter or in an action's condition, has sent a copy that was chosen by comparing texts. Its doubt makes it load again.
with rules as (
    select id, definition, rule, false as is_condition
    from reader, jsonb_path_query(definition, 'strict $.filter.** ? (exists (@.op))', silent => true) rule
    union all
    select id, definition, rule, true
    from reader, jsonb_path_query(definition, 'lax $.actions[*].when', silent => true) condition,
        jsonb_path_query(condition, 'strict $.** ? (exists (@.op))', silent => true) rule
), numeric_rules as (
    select id, definition, is_condition, lower(upper((rule ->> 'field') collate "und-x-icu")) as field
    from rules
    where rule ->> 'op' in ('between', 'not_between', 'greater', 'greater_or_equal', 'less', 'less_or_equal')
        and not exists (
            select from jsonb_array_elements_text(rule -> 'value') operand
            where octet_length(operand) > 503 or operand !~ '^ *[-+]?(?:[0-9]+[.]?[0-9]*|[.][0-9]+)(?:[eE][-+]?[0-9]{1,4})? *$')
)
update reader set doubt = 'upgrade'
where role = 'sink' and log_id is null and position is not null and id in (
    select id from numeric_rules
    where field in ('entitytype', 'name', 'displayname', 'description', 'originentitycode')
        or exists (
            select from jsonb_array_elements(definition -> 'keys') key
            where lower(upper((key ->> 'name') collate "und-x-icu")) = field and key ->> 'type' = 'text')
        -- An action may have turned the field into text by the time that a condition reads it.
        or is_condition and exists (
            select from jsonb_array_elements(definition -> 'actions') action
            where lower(upper(coalesce(action ->> 'to', action ->> 'field') collate "und-x-icu")) = field
                and not (action ->> 'type' in ('set_value', 'add_value', 'delete_value', 'copy_value', 'move_value', 'expression')
                    and exists (
                        select from jsonb_array_elements(definition -> 'keys') key
                        where lower(upper((key ->> 'name') collate "und-x-icu")) = field))));
