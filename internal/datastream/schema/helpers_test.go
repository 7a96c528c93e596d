package schema_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/datastream/schema"
)

func typeOf(tb testing.TB, text string) schema.Type {
	tb.Helper()
	t, err := schema.ParseType(text)
	require.NoError(tb, err)
	return t
}

// specOf reads fields written as name=type, name=AS expression or name=FROM key.
func specOf(fields ...string) (spec schema.Spec) {
	for _, field := range fields {
		name, rest, _ := strings.Cut(field, "=")
		f := schema.FieldSpec{Name: name}
		if expression, ok := strings.CutPrefix(rest, "AS "); ok {
			f.Expression = expression
		} else if key, ok := strings.CutPrefix(rest, "FROM "); ok {
			f.Key, f.Type, _ = strings.Cut(key, " ")
		} else {
			f.Type = rest
		}
		spec.Fields = append(spec.Fields, f)
	}
	return spec
}

func define(tb testing.TB, old *schema.Schema, fields ...string) schema.Schema {
	tb.Helper()
	s, err := specOf(fields...).Define(old)
	require.NoError(tb, err)
	return s
}

// requireFault requires one fault, at a path with dots between its steps.
func requireFault(tb testing.TB, err error, path, says string) {
	tb.Helper()
	faults := fault.List(err)
	require.Len(tb, faults, 1, "%v", err)
	require.Equal(tb, path, strings.Join(faults[0].Path, "."), "%v", err)
	require.Contains(tb, faults[0].Message, says)
}
