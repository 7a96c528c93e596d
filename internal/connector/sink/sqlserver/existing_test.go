package sqlserver_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/connector/shared/relational/relationaltest"
	"github.com/sluice/sluice/internal/connector/sink/sqlserver"
)

func TestExistingTables(t *testing.T) {
	t.Parallel()
	liveServer(t)
	relationaltest.RunExisting(t, func(t *testing.T) relationaltest.Schema {
		db := newSession(t)
		return relationaltest.Schema{
			Target: relationaltest.Open(t, sqlserver.Connector{}, db.settings),
			Exec:   db.exec,
			Texts:  func(query string) []string { return db.texts(query) },
			Serial: "int identity", Caseless: "nvarchar(10) collate Latin1_General_CI_AS", Seconds: "datetime2(0)", Computed: "as n * 2 persisted",
		}
	})
}

func TestExistingTableWithOldTypesAndAnInsteadOfTrigger(t *testing.T) {
	t.Parallel()
	db := newSession(t)
	db.exec("create table ~.accounts (code char(4) primary key, town varchar(9) collate Latin1_General_CI_AS null, price money null, seen datetime null)")
	m := relationaltest.NewMatching(t, relationaltest.Open(t, sqlserver.Connector{}, db.settings), "code", "town", "price", "seen")
	m.LoadAll(
		relationaltest.Record("good", "a", "Köln", "19.9", "2026-03-01T12:00:00.25Z"),
		relationaltest.Record("town", "b", "Łódź", "", ""),
		relationaltest.Record("price", "c", "", "0.00001", ""),
		relationaltest.Record("seen", "d", "", "", "2026-03-01T12:00:00.001Z"))
	m.RequireParked("does not fit", "town", "price", "seen")
	require.Empty(t, m.Differences("good"))

	clear(m.Parked)
	db.exec("create trigger ~.ignores on ~.accounts instead of insert as set nocount on")
	m.Send(relationaltest.Record("new", "e", "", "", ""))
	m.RequireParked("no effect", "new")
}
