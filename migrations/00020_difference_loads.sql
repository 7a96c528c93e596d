-- +goose Up

alter table reader
    -- Set while a load sends only the difference from this definition.
    add base_definition     jsonb,
    -- The container has the base's rows as of this position. It is a pin.
    add base_position       bigint,
    -- Whether the edit in next_definition may send only the difference.
    add next_differs        boolean not null default false,
    -- The generations since the last full load, newest first. Their batches made rows that the container still has.
    add earlier_generations uuid[] not null default '{}';
