-- +goose Up

-- When a sink next asks its target which records it wants again. It is null if there is no need to ask.
alter table reader add column recall_at timestamptz;

-- The columns that a stream or a sink keeps true in a table that someone else owns.
-- A row counts only while its writer still has that place.
create table matched_columns (
    writer_id text primary key,
    writer_place uuid not null,
    table_place uuid not null,
    names text[] not null
);
