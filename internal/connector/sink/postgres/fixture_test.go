package postgres_test

import (
	"testing"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/connectortest"
	"github.com/sluice/sluice/internal/connector/shared/relational/relationaltest"
	"github.com/sluice/sluice/internal/connector/sink/postgres"
	"github.com/sluice/sluice/internal/testing/pgtest"
)

// fixture exports the container "customers" to a database of its own, where it also has a user's session.
type fixture struct {
	relationaltest.Stream
	session
	database string
}

var (
	name = connector.Column{Name: "name", Type: value.Text}
	city = connector.Column{Name: "city", Type: value.Text}

	containerOf  = relationaltest.ContainerOf
	refusals     = connectortest.Refusals
	requireFault = relationaltest.RequireFault
)

func newFixture(tb testing.TB, mode connector.Mode, columns ...connector.Column) *fixture {
	tb.Helper()
	f := &fixture{Stream: relationaltest.Stream{TB: tb, Container: containerOf("customers", mode, columns...)}}
	f.use(tb, pgtest.NewDatabase(tb))
	return f
}

func (f *fixture) use(tb testing.TB, database string) {
	tb.Helper()
	f.database, f.session = database, connect(tb, database)
	f.Target = open(tb, connector.Settings{"url": database})
}

func open(tb testing.TB, settings connector.Settings) connector.BatchTarget {
	tb.Helper()
	return relationaltest.Open(tb, postgres.Connector{}, settings)
}

func (f *fixture) names() []string { return f.texts("select name from customers order by 1") }
