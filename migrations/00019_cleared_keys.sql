-- +goose Up

-- A cleared change stream keeps the key of each row, so that a later truncate can delete the row from its readers.
-- The cleared entries up to this position have been reduced to those keys.
alter table data_log add column stripped bigint not null default 0;
