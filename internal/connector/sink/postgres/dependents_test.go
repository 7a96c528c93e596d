package postgres_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
)

func TestAnIndexOrConstraintThatBlocksAChangeIsNamedAndTheOldCopyStays(t *testing.T) {
	t.Parallel()
	dropped, retyped := []connector.Column{name}, []connector.Column{name, {Name: "city", Type: value.Integer}}
	for test, c := range map[string]struct {
		made, named string
		columns     []connector.Column
	}{
		"wider index":      {"create index theirs on customers (name, city)", "index theirs", dropped},
		"partial index":    {"create index theirs on customers (name) where city <> ''", "index theirs", dropped},
		"wider constraint": {"alter table customers add constraint theirs unique (name, city)", "constraint theirs", dropped},
		"expression":       {"create index theirs on customers (lower(city))", "index theirs", retyped},
		"check":            {"alter table customers add constraint theirs check (city like 'L%')", "constraint theirs", retyped},
		"stored view":      {"create materialized view theirs as select city from customers", "materialized view theirs", dropped},
	} {
		t.Run(test, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, connector.Synchronized, name, city)
			f.Reload(f.Row("a", "Ada", "Leeds"))
			f.exec(c.made)
			f.MapTo(c.columns...)
			err := f.Begin(true)
			if err == nil {
				err = errors.Join(f.Stage(f.Row("b", "Bob")), f.Publish())
			}
			requireFault(t, err, c.named)
			require.Equal(t, []string{"Leeds"}, f.texts("select city from customers"))
		})
	}
}

func TestAnIndexOnNothingButADroppedColumnGoesWithIt(t *testing.T) {
	t.Parallel()
	f := newFixture(t, connector.Synchronized, name, city)
	f.Reload(f.Row("a", "Ada", "Leeds"))
	f.exec("create index on customers (city); alter table customers add check (city <> '')")
	f.MapTo(name)
	f.Reload(f.Row("b", "Bob"))
	require.Equal(t, []string{"Bob"}, f.names())
}

func TestAnEmptyCopyStaysEmptyUntilTheNewOneIsWhole(t *testing.T) {
	t.Parallel()
	f := newFixture(t, connector.Synchronized, name)
	f.Reload()
	require.NoError(t, f.Begin(true))
	require.NoError(t, f.Stage(f.Row("a", "Ada")))
	require.Empty(t, f.names())
	require.NoError(t, f.Publish())
	require.Equal(t, []string{"Ada"}, f.names())
}
