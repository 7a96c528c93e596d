-- +goose Up

-- One row, made by the first server to start.
create table installation (
    singleton boolean primary key default true check (singleton),
    -- Tells this installation's tables and indexes from another's.
    id        text  not null,
    -- The key of the hash action, sealed with the secret key.
    hash_key  bytea not null
);

create table target (
    id              text primary key,
    name            text    not null unique,
    description     text    not null,
    connector       text    not null,
    -- The settings as given, as JSON, sealed with the secret key.
    settings        bytea   not null,
    location        text    not null,
    auto_resume     boolean not null,
    version         integer not null default 1,
    created_at      timestamptz not null default now(),
    updated_at      timestamptz not null default now(),

    health          text    not null check (health in ('HEALTHY', 'UNHEALTHY')),
    health_message  text,
    failures        integer not null default 0,
    checked_at      timestamptz not null default now(),
    check_queued_at timestamptz
) with (fillfactor = 50);

create table target_check (
    id         bigint generated always as identity,
    target_id  text not null references target on delete cascade,
    checked_at timestamptz not null default now(),
    -- Null if the check passed.
    message    text,
    primary key (target_id, id)
);

create table folder (
    id   text primary key,
    name text not null unique
);

create table stream (
    id            text primary key references reader,
    name          text    not null unique,
    type          text    not null,
    description   text    not null,
    folder_id     text references folder on delete set null,
    definition    jsonb   not null,
    target_id     text references target,
    -- The target's location and the container's name, hashed. One container belongs to one stream.
    place         uuid unique deferrable initially deferred,
    version       integer not null default 1,
    created_at    timestamptz not null default now(),
    updated_at    timestamptz not null default now(),

    status        text    not null default 'NEW' check (status in ('NEW', 'STREAMING', 'PAUSED', 'STOPPED')),
    -- Set if an unhealthy target stopped the stream: why, and the status that it had.
    status_reason text,
    resume_to     text
);
create index stream_by_target on stream (target_id);
create index stream_by_folder on stream (folder_id);

create table feature (
    name    text primary key,
    enabled boolean not null
);

create table owner (
    kind        text not null,
    resource_id text not null,
    user_id     text not null,
    since       timestamptz not null default clock_timestamp(),
    primary key (kind, resource_id, user_id)
);

create table audit (
    id            bigint generated always as identity primary key,
    at            timestamptz not null default clock_timestamp(),
    -- Null for what Sluice does by itself. Names are copied, as they outlast what they name.
    user_id       text,
    user_name     text not null,
    kind          text not null,
    resource_id   text not null,
    resource_name text not null,
    action        text not null,
    before        jsonb,
    after         jsonb
);
create index audit_by_resource on audit (kind, resource_id, id);
