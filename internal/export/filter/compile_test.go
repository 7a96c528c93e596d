package filter_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/export/filter"
	"github.com/sluice/sluice/internal/records/field"
)

func TestCompileReportsEveryFaultWithItsPath(t *testing.T) {
	t.Parallel()
	_, err := filter.Compile(parse(t, `
all:
  - {field: k.txet, op: equal, value: a}
  - {field: k.boolean, op: greater, value: true}
  - any:
      - {field: Name, op: between, value: a}
      - {field: k.number, op: in, value: [1, x]}
      - {field: k.number, op: between, value: [10, 9]}
  - {field: Name, op: matches, value: "(?=a)"}
  - {field: Name, any: [{field: Name, op: exists}]}
  - any: []
  - {field: Name, op: exists, value: a}
  - {all: [{field: Name, op: exists}], any: [{field: Name, op: exists}]}`), catalog.Lookup)
	want := []string{
		`all[0].field: unknown field "k.txet"; did you mean "k.text"?`,
		`all[0].op: unknown operator "equal"; did you mean "equals"?`,
		`all[1].op: greater does not suit k.boolean, whose type is boolean; use one of equals, not_equals, in, not_in, exists, not_exists`,
		`all[2].any[0].value: between takes two values`,
		`all[2].any[1].value[1]: "x" is not a number`,
		`all[2].any[2].value: "10" comes after "9"`,
		`all[3].value: bad pattern`,
		`all[4]: this is both a group and a rule`,
		`all[5]: this group is empty`,
		`all[6].value: exists takes no value`,
		`all[7]: a group has either all or any`,
	}
	faults := fault.List(err)
	require.Len(t, faults, len(want))
	for i, prefix := range want {
		require.Contains(t, faults[i].Error(), prefix)
	}
}

func TestLimitsAreExact(t *testing.T) {
	t.Parallel()
	rule := filter.Node{Field: "Name", Op: filter.Exists}
	for limit, build := range map[int]func(int) filter.Node{
		filter.MaxDepth: func(size int) filter.Node {
			n := rule
			for range size {
				n = filter.Node{All: []filter.Node{n}}
			}
			return n
		},
		filter.MaxRules: func(size int) filter.Node { return filter.Node{Any: slices.Repeat([]filter.Node{rule}, size)} },
		filter.MaxOperands: func(size int) filter.Node {
			return filter.Node{Field: "Name", Op: filter.In, Value: make([]string, size)}
		},
	} {
		_, err := filter.Compile(new(build(limit)), catalog.Lookup)
		require.NoError(t, err)
		_, err = filter.Compile(new(build(limit+1)), catalog.Lookup)
		require.True(t, fault.Has(err, fault.CodeLimit), err)
	}
}

func TestPatternsThatCannotBeCarriedOverAreRefusedByName(t *testing.T) {
	t.Parallel()
	for pattern, want := range map[string]string{
		`a{256}`: "at most 255", `(^|a)*`: "repeat an anchor", `(\ba){9}`: `\b and \B`, `((a?){250}b?){4}`: "too complex",
		`\x{D800}`: "surrogate", `(a)\1`: "backreferences", strings.Repeat("a", 1001): "at most 1000 bytes",
	} {
		_, err := filter.Compile(&filter.Node{Field: "Name", Op: filter.Matches, Value: []string{pattern}}, catalog.Lookup)
		require.ErrorContains(t, err, want, pattern)
	}
}

func TestFieldsAreListedOnce(t *testing.T) {
	t.Parallel()
	f, err := filter.Compile(parse(t, `any: [{field: name, op: exists}, {field: NAME, op: not_exists}]`), catalog.Lookup)
	require.NoError(t, err)
	require.Equal(t, []field.Field{{Name: "Name", Type: value.Text}}, f.Fields())
	require.False(t, f.IsEmpty())
}

func TestOperandsSurviveYAMLAsTyped(t *testing.T) {
	t.Parallel()
	n := parse(t, `value: [0171, 19.90, 9007199254740993, 2026-01-05, NO, "null", ""]`)
	require.Equal(t, filter.Operands{"0171", "19.90", "9007199254740993", "2026-01-05", "NO", "null", ""}, n.Value)
	for _, original := range []*filter.Node{n, {Value: n.Value[:1]}, {Value: n.Value[5:6]}, {Value: n.Value[6:]}} {
		written, err := yaml.Marshal(original)
		require.NoError(t, err)
		require.Equal(t, original, parse(t, string(written)))
		require.Equal(t, len(original.Value) > 1, strings.Contains(string(written), "["))
	}
	require.ErrorContains(t, yaml.Unmarshal([]byte(`value: [a, null]`), n), "not_exists")
	require.ErrorContains(t, yaml.Unmarshal([]byte(`value: {a: b}`), n), "flat list")
}
