package postgres_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
)

func TestAnOlderSnapshotSeesRowsAfterAChangeOfType(t *testing.T) {
	t.Parallel()
	number := connector.Column{Name: "name", Type: value.Integer}
	const olderSnapshot = "begin isolation level repeatable read; select 1"

	mirror := newFixture(t, connector.Synchronized, number)
	mirror.Reload(mirror.Row("a", "1"))
	mirror.exec(olderSnapshot)
	mirror.MapTo(name)
	mirror.Reload(mirror.Row("a", "Ada\tB"))
	require.Equal(t, []string{"Ada\tB"}, mirror.names())

	events := newFixture(t, connector.EventLog, number)
	events.Reload(events.Row("a", "1"))
	events.exec("alter table customers add twice bigint generated always as (\"Sequence\" * 2) stored, add line int generated always as identity")
	events.exec(olderSnapshot)
	events.MapTo(name)
	events.Append(events.Row("a", "********"))
	require.Equal(t, []string{"1 2 1"}, events.texts("select concat_ws(' ', name, twice, line) from customers"))
}
