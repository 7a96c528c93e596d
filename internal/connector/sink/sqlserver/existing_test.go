package sqlserver_test

import (
	"cmp"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/shared/relational"
	"github.com/sluice/sluice/internal/connector/shared/relational/existing"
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

// writeToAnExistingTable sends each kind of statement for a table that has an identity, a cascade and an INSTEAD OF trigger.
func writeToAnExistingTable(t *testing.T) *fixture {
	f := newFixture(t, connector.Synchronized)
	m := relationaltest.NewMatching(t, f.Target, "code", "label")
	f.set(func() {
		f.shapes["accounts"] = catalog(`
			table|7|7|8|[ada]|1|0|1|1|1|1
			column|id|int|4|10|0|0||1|0|0||
			column|code|varchar|9|0|0|0|Latin1_General_CI_AS|0|0|0||1252
			column|label|nvarchar|18|0|0|1|Latin1_General_CI_AS|0|0|0||1252
			index|PK_accounts|1||id
			index|by_code|0||code
			index|by_label|0|([label] IS NOT NULL)|label
			cascade|9|[dbo].[orders]|1|account|id`)
	})
	// The recorder answers as if the last script with a checkpoint had committed, and gives the lookup these rows.
	lookup := ""
	f.set(func() {
		f.otherwise = func(r request) reply {
			if notes, saves := r.parameters["@notes"]; saves {
				ledger := r.parameters["@container"]
				f.at = relational.Checkpoint{Owner: "owner", LoadID: r.parameters["@load_id"], Tables: []string{ledger, existing.ClaimsOf(ledger)}}
				assert.NoError(t, json.Unmarshal([]byte(notes), &f.at.Notes))
			}
			f.at.Token = cmp.Or(r.parameters["@token"], f.at.Token)
			if strings.Contains(r.sql, "rank()") {
				return reply{rows: catalog(lookup)}
			}
			return reply{}
		}
	})
	m.LoadAll()
	m.Container.Match.On = []string{"label"}
	m.LoadAll()

	// The first record leaves its row and its claim for a new row. The second takes over the row of a parked record.
	const id = "00112233-4455-6677-8899-aabbccddeeff"
	f.set(func() {
		lookup = "0|0|1|0|0|||||0|0\n1|0|2|1|0|" + id + "|5|0|0|1|1\n2|0|3|0|2|||||0|0\n0|1|4|1|0|" + id + "|6|0|0|0|1"
	})
	m.Send(relationaltest.Record("a", "n1", "Ada"), relationaltest.Record("b", "n2", "Bob"))
	f.set(func() { lookup = "0|0|1|1|0|||||0|0" })
	m.Differences("a")
	_, _, err := m.Existing.Keys(t.Context(), m.Container, id, 100)
	require.NoError(t, err)
	m.Container.Match.Insert = false
	_, err = m.Existing.Recheck(t.Context(), m.Container)
	require.NoError(t, err)
	require.NoError(t, m.Existing.Erase(t.Context(), m.Container, connector.Erasure{Key: id}))
	require.NoError(t, m.Existing.Drop(t.Context(), m.Container))
	return f
}
