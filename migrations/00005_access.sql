-- +goose Up

-- "user" is a reserved word. Users are disabled and never deleted, so that the audit log and owners keep their meaning.
create table app_user (
    id         text primary key,
    name       text not null unique,
    email      text,
    disabled   boolean not null default false,
    -- Who the user is to an OpenID Connect provider; null until the first sign-in.
    issuer     text,
    subject    text,
    created_at timestamptz not null default now(),
    unique (issuer, subject)
);
create unique index app_user_email on app_user (lower(email));

create table role (
    id          text primary key,
    name        text not null unique,
    description text not null,
    -- From a claim to the name of a level.
    levels      jsonb not null,
    built_in    boolean not null default false
);

create table user_role (
    user_id       text not null references app_user,
    role_id       text not null references role on delete cascade,
    -- Each sign-in replaces the roles that came from the provider, and leaves the others.
    from_provider boolean not null,
    primary key (user_id, role_id, from_provider)
);

-- API tokens and browser sessions.
create table credential (
    id           text primary key,
    -- The SHA-256 of the secret, which is random and so needs no stretching.
    hash         bytea not null unique,
    user_id      text not null references app_user,
    -- Null for a session.
    name         text,
    created_at   timestamptz not null default clock_timestamp(),
    expires_at   timestamptz,
    last_used_at timestamptz,
    unique (user_id, name)
);

-- The running servers' secret keys. Secrets move to a new key once every server has it.
create table key_holder (
    server_id   text primary key,
    fingerprint text not null,
    seen_at     timestamptz not null default now()
);

insert into role (id, name, description, levels, built_in) values
    ('administrator', 'administrator', 'Changes anything, users and roles included.',
        '{"STREAMS": "accountable", "EXPORT_TARGETS": "accountable", "RECORDS": "accountable", "ADMINISTRATION": "accountable"}', true),
    ('steward', 'steward', 'Creates streams and changes those that it owns. Reads targets and records.',
        '{"STREAMS": "consulted", "EXPORT_TARGETS": "informed", "RECORDS": "informed"}', true),
    ('viewer', 'viewer', 'Reads streams and targets, but no record''s values.',
        '{"STREAMS": "informed", "EXPORT_TARGETS": "informed"}', true);
insert into app_user (id, name) values ('admin', 'admin');
insert into user_role values ('admin', 'administrator', false);

alter table owner add foreign key (user_id) references app_user;
