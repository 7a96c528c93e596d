-- +goose Up

-- One row for each file import, so that any server can report on it.
create table record_import (
    id            uuid primary key,
    file_name     text        not null,
    state         text        not null default 'CHECKING' check (state in ('CHECKING', 'STORING', 'DONE', 'FAILED')),
    done          bigint      not null default 0,
    total         bigint      not null default 0,
    row_count     bigint      not null default 0,
    created       bigint      not null default 0,
    updated       bigint      not null default 0,
    unchanged     bigint      not null default 0,
    deleted       bigint      not null default 0,
    skipped       bigint      not null default 0,
    problem_count bigint      not null default 0,
    problems      jsonb,
    notices       jsonb,
    error         text        not null default '',
    started_at    timestamptz not null default now(),
    finished_at   timestamptz,
    -- The running server renews this. An unfinished import whose heartbeat is old has lost its server.
    heartbeat_at  timestamptz not null default now()
);
