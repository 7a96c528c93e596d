package record_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/records/record"
)

func TestAPreparedBatchBuildsOnWhatWasWrittenSince(t *testing.T) {
	for name, others := range map[string]int{"a few writes": 0, "more than are worth listing": record.MaxBatch} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.write(number("same", "1"), number("named", "1"), number("deleted", "1"), number("overtaken", "1"))
			batch, err := f.Prepare(t.Context(), []record.Write{
				number("same", "1"), number("named", "2"), number("deleted", "1"), number("overtaken", "2"), number("new", "2"),
			})
			require.NoError(t, err)

			f.write(record.Write{Code: code("named"), Name: new(value.Of("Ada"))}, record.Write{Code: code("deleted"), Delete: true},
				number("overtaken", "2"), number("new", "1"))
			var unrelated []record.Write
			for n := range others {
				unrelated = append(unrelated, number(n, "0"))
			}
			f.write(unrelated...)

			outcomes, err := f.Commit(t.Context(), batch)
			require.NoError(t, err)
			require.Equal(t, []record.Outcome{record.Unchanged, record.Updated, record.Created, record.Unchanged, record.Updated}, outcomes)
			named := f.get(code("named"))
			require.Equal(t, []any{"Ada", "2", int64(3)}, []any{*named.Name, named.Properties["item.n"], named.Version})
		})
	}
}

func TestAPreparedBatchCannotBringBackWhatWasErasedSince(t *testing.T) {
	f := newFixture(t)
	f.write(number("erased", "1"), record.Write{Code: code("friend"), Edges: []record.Edge{{Type: "/Knows", To: code("erased")}}})
	ofFriend, err := f.Prepare(t.Context(), []record.Write{number("friend", "2")})
	require.NoError(t, err)
	ofErased, err := f.Prepare(t.Context(), []record.Write{number("erased", "2")})
	require.NoError(t, err)

	f.erase(code("erased"))

	_, err = f.Commit(t.Context(), ofFriend)
	require.NoError(t, err)
	require.Empty(t, f.get(code("friend")).Edges)
	_, err = f.Commit(t.Context(), ofErased)
	require.True(t, fault.Has(err, fault.CodeConflict), err)
}
