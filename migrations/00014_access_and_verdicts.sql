-- +goose Up

-- The token with which a user made this one for themselves. Revoking that one revokes this one.
alter table credential add made_with text references credential on delete cascade;
create index credential_by_maker on credential (made_with) where made_with is not null;

-- The roles from an identity provider count for a limited time after this. Earlier sign-ins were not dated.
alter table app_user add signed_in_at timestamptz;
update app_user set signed_in_at = now() where subject is not null;

-- given_by is the user who last gave the value, until they have used it for a new address.
-- sent_to has the addresses that the value has been allowed to go to.
alter table secret add given_by text, add sent_to text[] not null default '{}';

-- Whether the person who chose the target's location could read records. For stored targets, their owners stand in for that person.
alter table target add located_by_reader boolean not null default true;
update target t set located_by_reader = false where exists (
    select from owner o where kind = 'target' and resource_id = t.id and not exists (
        select from user_role join role on role.id = role_id where user_id = o.user_id and levels ->> 'RECORDS' <> 'none'));

-- auto_resume is now on by default. It stays off only where it was once on, as somebody has then turned it off.
update target t set auto_resume = true where not exists (
    select from audit where kind = 'target' and resource_id = t.id and before ->> 'auto_resume' = 'true');

-- A verification speaks only of the generation (the load) of its stream that it read.
-- A stored result keeps its force unless the stream has changed since, or it passed over parked records.
alter table verification add generation uuid;
update verification v set generation = r.generation from reader r
where r.id = v.stream_id and v.finished_at is not null
    and not exists (select from audit where kind = 'stream' and resource_id = r.id and at > v.requested_at and action in ('update', 'reprocess', 'stop'))
    and (v.state = 'FAILED' or missing + extra + different > repaired or not exists (select from parked where reader_id = r.id));

-- The generation in which a verification last left the target wrong.
alter table reader add wrong_generation uuid;
update reader r set wrong_generation = generation where (
    select v.generation = r.generation and missing + extra + different > repaired
    from verification v where stream_id = r.id and state = 'DONE' order by id desc limit 1);

-- A health check that timed out named a webhook's path, and an endpoint's answer could repeat it.
create function hide_timed_out_path(message text) returns text language sql immutable
    return regexp_replace(message, '(:\d+)/[^\s"]+( did not answer within)', '\1/(hidden)\2', 'g');
update target set health_message = hide_timed_out_path(health_message) where connector = 'http';
update target_check set message = hide_timed_out_path(message) where message like '% did not answer within%';
update stream set status_reason = hide_timed_out_path(status_reason) where status_reason is not null;
update reader_log set message = hide_timed_out_path(message) where message like '% did not answer within%';
update audit set before = hide_timed_out_path(before::text)::jsonb, after = hide_timed_out_path(after::text)::jsonb
where kind = 'stream' and concat(before ->> 'reason', after ->> 'reason') like '% did not answer within%';
drop function hide_timed_out_path;

with webhook as (
    select r.id, substring(location from '/.+') as path from target t join reader r on r.target_id = t.id where connector = 'http'
), in_parked as (
    update parked set reason = replace(reason, path, '/(hidden)') from webhook where reader_id = webhook.id and strpos(reason, path) > 0
)
update reader_log set message = replace(message, path, '/(hidden)') from webhook where reader_id = webhook.id and strpos(message, path) > 0;

-- A webhook's path can be its secret, so it is kept only in the sealed settings.
update target set location = encode(sha256(convert_to(location, 'UTF8')), 'hex') where connector = 'http';
update stream_copy set location = encode(sha256(convert_to(location, 'UTF8')), 'hex') where connector = 'http';
create function hide_webhook_path(definition jsonb) returns jsonb language sql immutable
    return case when definition ->> 'connector' = 'http' and definition #> '{properties,url}' is not null
        then jsonb_set(definition, '{properties,url}', to_jsonb(regexp_replace(definition #>> '{properties,url}', '^([^/?]*://[^/?]*)[/?].+$', '\1/(hidden)')))
        else definition end;
update audit set before = hide_webhook_path(before), after = hide_webhook_path(after) where kind in ('target', 'connection');
drop function hide_webhook_path;
