package record_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/records/field"
	"github.com/sluice/sluice/internal/records/record"
	"github.com/sluice/sluice/internal/testing/pgtest"
)

type fixture struct {
	*testing.T
	*record.Store
	pool *pgxpool.Pool
}

func newFixture(t *testing.T) fixture {
	t.Helper()
	t.Parallel()
	pool := pgtest.NewPool(t)
	return fixture{t, record.NewStore(pool, func() {}), pool}
}

func code(key any) field.Code { return field.Code(fmt.Sprint("/Item#test:", key)) }

func number(key any, n string) record.Write {
	return record.Write{Code: code(key), Properties: []record.Property{{Key: "item.n", Input: value.Input{Text: n, Type: value.Number}}}}
}

func (f fixture) write(writes ...record.Write) []record.Outcome {
	f.Helper()
	outcomes, err := f.Write(f.Context(), writes)
	require.NoError(f, err)
	return outcomes
}

func (f fixture) get(reference field.Code) *record.Record {
	f.Helper()
	records, err := f.Find(f.Context(), []string{string(reference)})
	require.NoError(f, err)
	return records[0]
}

func (f fixture) head() int64 {
	f.Helper()
	head, err := f.Head(f.Context())
	require.NoError(f, err)
	return head
}

func (f fixture) erase(erased field.Code, owners ...string) {
	f.Helper()
	require.NoError(f, pgx.BeginFunc(f.Context(), f.pool, func(tx pgx.Tx) error {
		traces, err := record.Trace(f.Context(), tx, erased.ID(), func(*record.Record) {})
		if err != nil {
			return err
		}
		position, err := f.Erase(f.Context(), tx, traces, func() []string { return owners })
		if err != nil {
			return err
		}
		_, err = tx.Exec(f.Context(), "insert into erasure (record_id, position, user_name, edges, copies) values ($1, $2, 'admin', '{}', '[]')", erased.ID(), position)
		return err
	}))
}

var numbers = record.Selection{Fields: []field.Field{{Name: "item.n", Type: value.Number}}}

func numbersOf(entries []record.Entry) (texts []string) {
	for _, entry := range entries {
		texts = append(texts, entry.Values[0].Text)
	}
	return texts
}

func TestWritesMergeAndOnlyRealChangesMakeVersions(t *testing.T) {
	f := newFixture(t)
	text := func(key, text string) record.Property {
		return record.Property{Key: key, Input: value.Input{Text: text, Type: value.Text}}
	}
	outcomes := f.write(
		record.Write{Code: code(1), Name: new(value.Of("One")), Tags: []string{"a", "a"}, Properties: []record.Property{text("item.Note", ""), text("item.gone", "x")}},
		number(1, "1.50"),
		number(1, "1.5"),
		record.Write{Code: code(1), Properties: []record.Property{text("ITEM.NOTE", ""), {Key: "item.never"}}},
		record.Write{Code: code(1), Properties: []record.Property{{Key: "item.gone"}}},
		record.Write{Code: code(2), Delete: true})
	require.Equal(t, []record.Outcome{record.Created, record.Updated, record.Unchanged, record.Unchanged, record.Updated, record.Unchanged}, outcomes)
	r := f.get(code(1))
	require.Equal(t, map[string]string{"item.Note": "", "item.n": "1.50"}, r.Properties)
	require.Equal(t, []any{"One", []string{"a"}, int64(3)}, []any{*r.Name, r.Tags, r.Version})

	replacement := number(1, "2")
	replacement.Replace = true
	f.write(replacement)
	replaced := f.get(code(1))
	require.Equal(t, map[string]string{"item.n": "2"}, replaced.Properties)
	require.Nil(t, replaced.Name)
	require.Equal(t, r.Created, replaced.Created)

	require.Equal(t, []record.Outcome{record.Deleted, record.Created}, f.write(record.Write{Code: code(1), Delete: true}, number(1, "3")))
	require.EqualValues(t, 6, f.get(code(1)).Version)
}

func TestRecordIsFoundByAFurtherCodeUnlessSeveralHaveIt(t *testing.T) {
	f := newFixture(t)
	f.write(record.Write{Code: code(1), Codes: []string{"Item#erp:9"}})
	require.Equal(t, code(1), f.get("/Item#erp:9").Code)
	f.write(record.Write{Code: code(2), Codes: []string{"/Item#erp:9"}})
	_, err := f.Find(t.Context(), []string{"/Item#erp:9"})
	require.True(t, fault.Has(err, fault.CodeConflict), err)
}

func TestOversizeRecordIsRefused(t *testing.T) {
	f := newFixture(t)
	_, err := f.Write(t.Context(), []record.Write{{Code: code(1), Description: new(value.Of(strings.Repeat("x", record.MaxRecordBytes+1)))}})
	require.True(t, fault.Has(err, fault.CodeLimit), err)
}

func TestOneCallersFaultDoesNotFailThoseThatShareItsTransaction(t *testing.T) {
	f := newFixture(t)
	f.write(number(0, "0"))
	var group errgroup.Group
	for n := 1; n <= 60; n++ {
		group.Go(func() error {
			text := map[bool]string{true: "many", false: "1"}[n%3 == 0]
			if _, err := f.Write(t.Context(), []record.Write{number(n, text)}); (err != nil) != (text == "many") {
				return fmt.Errorf("write %d of %q gave %v", n, text, err) //nolint:errorlint // It may be nil.
			}
			return nil
		})
	}
	require.NoError(t, group.Wait())
	require.EqualValues(t, 41, f.head())
}

func TestReaderSkipsNoLateCommitAndWaitsForNoRollback(t *testing.T) {
	for _, commit := range []bool{true, false} {
		t.Run(fmt.Sprint("commit=", commit), func(t *testing.T) {
			f := newFixture(t)
			f.write(record.Write{Code: code("A"), Properties: []record.Property{{Key: "item.n", Input: value.Input{Text: "01", Type: value.Text}}}})
			// Changing the key's type writes a version of A in a transaction of the caller's.
			slow, err := f.pool.Begin(t.Context())
			require.NoError(t, err)
			defer slow.Rollback(t.Context())
			_, err = f.Declare(t.Context(), slow, []field.Field{{Name: "item.n", Type: value.Number}}, record.Conversion{})
			require.NoError(t, err)

			var later errgroup.Group
			later.Go(func() error {
				_, err := f.Write(t.Context(), []record.Write{number("B", "2")})
				return err
			})
			require.Eventually(t, func() bool {
				var waiting bool
				err := f.pool.QueryRow(t.Context(), "select exists (select from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock')").Scan(&waiting)
				return err == nil && waiting
			}, time.Minute, 5*time.Millisecond)
			polled := f.head()
			expected := []string{"2"}
			if commit {
				require.NoError(t, slow.Commit(t.Context()))
				expected = []string{"1", "2"}
			} else {
				require.NoError(t, slow.Rollback(t.Context()))
			}
			require.NoError(t, later.Wait())

			page, err := f.Changes(t.Context(), numbers, polled, f.head(), 10)
			require.NoError(t, err)
			require.Equal(t, expected, numbersOf(page.Entries))
			require.Equal(t, polled+int64(len(expected)), page.Next)
		})
	}
}

func TestSnapshotShowsItsInstantWhateverIsWrittenLater(t *testing.T) {
	f := newFixture(t)
	f.write(number(1, "1"), number(2, "2"), number(3, "3"), number(1, "10"), record.Write{Code: code(3), Delete: true})
	at := f.head()
	f.write(number(2, "20"), number(4, "4"), record.Write{Code: code(1), Delete: true})
	entries, err := f.Collect(t.Context(), numbers, at, 0, 10)
	require.NoError(t, err)
	require.Equal(t, []string{"2", "10"}, numbersOf(entries))
}

func TestPageIsBoundedInBytes(t *testing.T) {
	f := newFixture(t)
	for key := range 12 {
		f.write(record.Write{Code: code(key), Description: new(value.Of(strings.Repeat("x", 900_000)))})
	}
	page, err := f.Snapshot(t.Context(), record.Selection{Fields: []field.Field{{Name: field.Description, Type: value.Text}}}, f.head(), 0, 1000)
	require.NoError(t, err)
	require.Less(t, page.Bytes, record.MaxPageBytes+record.MaxRecordBytes)
	require.EqualValues(t, len(page.Entries), page.Next)
}

func TestFarEndGetsOneEntryForAllItsNewEdges(t *testing.T) {
	f := newFixture(t)
	f.write(number("hub", "0"))
	var spokes []record.Write
	for key := range 500 {
		spokes = append(spokes, record.Write{Code: code(key), Edges: []record.Edge{{Type: "To", To: code("hub")}}})
	}
	f.write(spokes...)
	require.EqualValues(t, 502, f.head())
	require.EqualValues(t, 1, f.get(code("hub")).Version)

	f.write(record.Write{Code: code(7), Delete: true})
	page, err := f.Changes(t.Context(), record.Selection{Incoming: true}, 503, f.head(), 10)
	require.NoError(t, err)
	touch := page.Entries[0]
	changes, err := f.Incoming(t.Context(), []record.IncomingRequest{{Codes: touch.Codes, At: touch.EdgesAt, Changes: true}, {Codes: touch.Codes, At: touch.Position}}, 0)
	require.NoError(t, err)
	require.Len(t, changes[0], 1)
	require.Equal(t, []any{code(7), true}, []any{changes[0][0].From, changes[0][0].Removed})
	require.Len(t, changes[1], 499)
}

func TestPruningKeepsWhatIsPinnedOrRecent(t *testing.T) {
	f := newFixture(t)
	prune := func(history time.Duration, pin *int64) int64 {
		pruned, err := f.Prune(t.Context(), history, func(context.Context, database.Querier) (*int64, error) { return pin, nil })
		require.NoError(t, err)
		return pruned
	}
	f.write(number(1, "1"), number(1, "2"), number(2, "5"))
	pin := f.head()
	f.write(number(1, "3"), record.Write{Code: code(2), Delete: true})

	require.Zero(t, prune(time.Hour, nil))
	require.EqualValues(t, 1, prune(0, &pin))
	entries, err := f.Collect(t.Context(), numbers, pin, 0, 10)
	require.NoError(t, err)
	require.Equal(t, []string{"2", "5"}, numbersOf(entries))

	require.EqualValues(t, 2, prune(0, nil))
	_, err = f.Snapshot(t.Context(), numbers, pin, 0, 10)
	require.ErrorIs(t, err, record.ErrPruned)
	_, err = f.Changes(t.Context(), numbers, pin, f.head(), 10)
	require.ErrorIs(t, err, record.ErrPruned)
	entries, err = f.Collect(t.Context(), numbers, f.head(), 0, 10)
	require.NoError(t, err)
	require.Equal(t, []string{"3"}, numbersOf(entries))
	f.write(number(2, "6"))
	require.EqualValues(t, 3, f.get(code(2)).Version)
}
