package monitor_test

import (
	"fmt"
	"net/url"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/server/servertest"
	"github.com/sluice/sluice/internal/testing/pgtest"
)

func TestNoStatusChangeIsSkipped(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	other := servertest.Start(t, servertest.Beside(s.Server))
	events := other.Subscribe(t, watchChanges)
	require.JSONEq(t, `[{"kind": "CURRENT", "name": "items", "status": "NEW", "previousStatus": null, "reason": null, "stream": {"name": "items"}}]`,
		events.Next(t).String())

	s.apply("kind: stream\nmetadata: {name: brief}\nspec: {}")
	for _, mutation := range []string{"startStream", "pauseStream", "startStream", "reprocessStream", "stopStream"} {
		s.do(mutation, "brief")
	}
	late := other.Subscribe(t, watchChanges)
	require.Equal(t, []string{"STOPPED", "NEW"}, late.Next(t).Each("status"))
	s.do("deleteStream", "brief")

	changes := gather(t, events, 6)
	require.Equal(t, []string{"CREATED", "STATUS_CHANGED", "STATUS_CHANGED", "STATUS_CHANGED", "STATUS_CHANGED", "DELETED"}, changes.Each("kind"))
	require.Equal(t, []string{"NEW", "STREAMING", "PAUSED", "STREAMING", "STOPPED", "null"}, changes.Each("status"))
	require.Equal(t, []string{"null", "NEW", "STREAMING", "PAUSED", "STREAMING", "null"}, changes.Each("previousStatus"))
	require.Equal(t, "null", changes.At("5.stream").String())
	require.Equal(t, []string{"DELETED"}, late.Next(t).Each("kind"), "what its first event showed is not repeated")
}

func TestARowThatCommitsAfterALaterOneIsStillSent(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	conn, err := pgx.Connect(t.Context(), s.Config.DatabaseURL)
	require.NoError(t, err)
	defer conn.Close(t.Context())
	log := s.Subscribe(t, watchLog)
	log.Next(t)
	_, err = conn.Exec(t.Context(), `begin;
		insert into sluice.audit (user_name, kind, resource_id, resource_name, action, before, after)
			values ('test', 'stream', '00000000', 'late', 'pause', '{"status": "STREAMING"}', '{"status": "PAUSED"}');
		insert into sluice.reader_log (reader_id, severity, area, message) select id, 'INFO', 'HEALTH_CHECK', 'late' from sluice.reader`)
	require.NoError(t, err)
	changes := s.Subscribe(t, watchChanges)
	changes.Next(t)

	s.apply("kind: stream\nmetadata: {name: early}\nspec: {}")
	pgtest.Exec(t, s.Config.DatabaseURL, `insert into sluice.reader_log (reader_id, severity, area, message)
		select id, 'INFO', 'HEALTH_CHECK', 'early' from sluice.stream where name = 'items'`)
	require.Equal(t, []string{"early"}, changes.Next(t).Each("name"))
	require.Equal(t, []string{"early"}, log.Next(t).At("lines").Each("message"))

	_, err = conn.Exec(t.Context(), "commit")
	require.NoError(t, err)
	require.Equal(t, []string{"late"}, changes.Next(t).Each("name"))
	require.Equal(t, []string{"late"}, log.Next(t).At("lines").Each("message"))
}

func TestAnUnhealthyTargetShowsInHealthStatusesAndTheLog(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.apply("kind: target\nmetadata: {name: archive}\nspec: {connector: file, properties: {url: archive}}")
	s.start()
	all := s.Subscribe(t, `subscription { targetHealth { name health healthMessage } }`)
	one := s.Subscribe(t, `subscription { targetHealth(id: "archive") { name } }`)
	changes, log := s.Subscribe(t, watchChanges), s.Subscribe(t, watchLog, "where", map[string]any{"areas": []string{"HEALTH_CHECK"}})
	require.Equal(t, []string{"archive", "warehouse"}, all.Next(t).Each("name"))
	require.Equal(t, []string{"archive"}, one.Next(t).Each("name"))
	changes.Next(t)
	log.Next(t)

	warehouse, err := url.Parse(s.warehouse)
	require.NoError(t, err)
	pgtest.Exec(t, s.Config.DatabaseURL, fmt.Sprintf("alter database %s allow_connections false", warehouse.Path[1:]))
	for range 3 {
		s.do("checkTarget", "warehouse")
	}
	unhealthy := all.Until(t, "0.health", "UNHEALTHY")
	require.Equal(t, []string{"warehouse"}, unhealthy.Each("name"), "only what has changed")
	require.Contains(t, changes.Until(t, "0.status", "STOPPED").At("0.reason").String(), `target "warehouse" is unhealthy`)
	require.Contains(t, log.Next(t).At("lines.0.message").String(), "The stream has stopped")

	s.do("deleteTarget", "archive")
	code, _ := one.End(t)
	require.Equal(t, "NOT_FOUND", code)
}

func TestRunsAreSentUntilTheyAreDone(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.apply(`kind: target
metadata: {name: archive}
spec: {connector: file, properties: {url: archive, schedule: "0 0 29 2 *"}}
---
kind: stream
metadata: {name: files}
spec: {export: {target: archive}}`)
	s.write("/Item", "good", 3)
	s.do("startStream", "files")
	const watchRuns = `subscription { exportRuns(stream: "files") { id state rows } }`
	events := s.Subscribe(t, watchRuns)
	require.Equal(t, "[]", events.Next(t).String())
	for _, id := range []string{"1", "2"} {
		s.Mutate(t, `mutation { runStreamAction(id: "files", action: "run-export") { userErrors { message } } }`)
		require.JSONEq(t, `[{"id": "`+id+`", "state": "DONE", "rows": 3}]`, events.Until(t, "0.state", "DONE").String())
	}
	require.Equal(t, []string{"1", "2"}, s.Subscribe(t, watchRuns).Next(t).Each("id"))
}
