#!/usr/bin/env bash
# Shows how the two dumps in this folder were made: by Sluice 0.1.0, used as its manual says.
# Usage: store.sh SLUICE_0_1_0 postgres://SUPERUSER@HOST:PORT
set -euo pipefail
binary=$1 postgres=$2 work=$(mktemp -d)
export SLUICE_ADMIN_TOKEN=test-admin-token SLUICE_TOKEN=test-admin-token SLUICE_SECRET_KEY='a secret key for tests only'

sluice() { "$binary" "$@"; }
warehouse() { psql --quiet "$postgres/old_warehouse" --command "$1"; }
dump() { pg_dump --no-owner --schema "$2" "$postgres/$1" | grep -Ev '^\\(un)?restrict |^CREATE SCHEMA public' | gzip -9n >"$3"; }

for name in old_sluice old_warehouse old_flaky; do psql --quiet "$postgres/postgres" --command "create database $name template template0"; done
"$binary" serve --listen 127.0.0.1:0 --data-dir "$work" --database-url "$postgres/old_sluice" --health-interval 1s >"$work/out" &
server=$!
trap 'kill $server 2>/dev/null || true' EXIT
until SLUICE_URL=$(grep -o 'http://[0-9.:]*' "$work/out" | head -n 1); do sleep 0.2; done
export SLUICE_URL

printf 'email,total,colour\none@example.org,9.9,red\ntwo@example.org,10.5,green\nthree@example.org,100,blue\n' >"$work/items.csv"
sluice records import "$work/items.csv" --type /Item --key email
sluice apply - <<YAML
{kind: target, metadata: {name: dw}, spec: {connector: postgres, properties: {url: "$postgres/old_warehouse"}}}
--- {kind: target, metadata: {name: flaky}, spec: {connector: postgres, properties: {url: "$postgres/old_flaky"}}}
--- {kind: stream, metadata: {name: events}, spec: {export: {target: dw, mode: event_log, mappings: [{source: item.colour, name: colour}]}}}
--- {kind: stream, metadata: {name: edited}, spec: {export: {target: dw, mode: event_log}}}
--- {kind: stream, metadata: {name: annotated}, spec: {export: {target: dw, mappings: [{source: item.colour, name: colour}]}}}
--- {kind: stream, metadata: {name: large}, spec: {filter: {field: item.total, op: greater, value: 10}, export: {target: dw}}}
--- {kind: stream, metadata: {name: masked}, spec: {actions: [{type: mask, field: item.email}], export: {target: dw, mappings: [{source: item.email}]}}}
--- {kind: stream, metadata: {name: stranded}, spec: {export: {target: flaky}}}
--- {kind: connection, metadata: {name: clicks}, spec: {connector: rest, execution: {active: true}, schema_v2: {fields: [{name: n, type: int}]}}}
--- {kind: connection, metadata: {name: sunk}, spec: {target: dw, stream_name: clicks, execution: {active: true}}}
YAML
streams=(events edited annotated large masked stranded)
sluice stream start "${streams[@]}"
for stream in "${streams[@]}"; do sluice stream wait "$stream"; done

# The sink has a row that its stream no longer has.
curl --silent --header "Authorization: Bearer $SLUICE_TOKEN" --data '{"events": [{"n": 1}]}' "$SLUICE_URL/v1alpha2/connections/clicks/events"
sluice connection wait sunk
sluice stream clear clicks

# One event is parked, and a Delete is queued.
warehouse "alter table events add constraint no_black check (colour <> 'black'); alter table annotated add remark text; update annotated set remark = colour"
sluice records set '/Item#import:two@example.org' item.colour=black
sluice stream wait events
sluice stream pause events
sluice records set '/Item#import:four@example.org' item.email=four@example.org item.total=2
sluice records delete '/Item#import:one@example.org'
for stream in "${streams[@]:1}"; do sluice stream wait "$stream"; done

# An edit waits to empty this event log.
sluice stream pause edited
sluice stream update edited --filter '{field: item.colour, op: exists}'

psql --quiet "$postgres/postgres" --command 'drop database old_flaky with (force)'
until sluice stream get stranded -o json | grep -q '"status":"STOPPED"'; do sleep 0.5; done

kill $server && wait $server
dump old_sluice sluice sluice.sql.gz
dump old_warehouse public warehouse.sql.gz
