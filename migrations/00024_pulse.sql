-- +goose Up

-- These tell a restore that leaves no other sign, as that of a disk snapshot. See internal/delivery/pulse.go.
alter table home
    -- Servers raise this every few seconds, to the time in microseconds.
    add pulse          bigint         not null default 0,
    -- The pulses that this database has skipped while no server ran on it.
    add skipped_pulses int8multirange not null default '{}',
    -- The pulse at which a restore was last noticed.
    add restored_pulse bigint;
