-- +goose Up

alter table reader
    -- The difference loads since base_definition that a further edit has cut short, oldest first. Only an event log has them.
    add partial_loads jsonb,
    -- The head of the log when the edit in next_definition was saved.
    add next_saved_at bigint;
