package action_test

import (
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/export/action"
	"github.com/sluice/sluice/internal/records/field"
)

// catalog has a key of each type, named after it: k.text, k.integer and so on.
var catalog = func() *field.Catalog {
	var keys []field.Field
	for _, t := range value.KeyTypes {
		keys = append(keys, field.Field{Name: "k." + string(t), Type: t})
	}
	return field.NewCatalog(keys...)
}()

// The key, text and digest of the second test case of RFC 4231.
const (
	hashKey    = "Jefe"
	hashedText = "what do ya want for nothing?"
	hashDigest = "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843"
)

type record map[string]string

func parse(t *testing.T, source string) []action.Action {
	t.Helper()
	var actions []action.Action
	require.NoError(t, yaml.Unmarshal([]byte("["+source+"]"), &actions), source)
	return actions
}

func compile(t *testing.T, source string) (*action.Program, *field.Layout) {
	t.Helper()
	layout := field.NewLayout(catalog)
	program, err := action.Compile(parse(t, source), layout, []byte(hashKey))
	require.NoError(t, err, source)
	return program, layout
}

// run returns the values that are left, having checked that each is canonical for its slot's final type.
func run(t *testing.T, source string, in record) (record, error) {
	t.Helper()
	program, layout := compile(t, source)
	row := make([]value.Value, len(layout.Slots())+1)
	for i, slot := range layout.Slots() {
		row[i].Text, row[i].Present = in[slot.Name]
	}
	if err := program.Run(row); err != nil {
		return nil, err
	}
	out := record{}
	for i, slot := range layout.Slots() {
		if row[i].Present {
			out[slot.Name] = row[i].Text
			canonical, err := value.Parse(slot.Type, row[i].Text)
			require.NoError(t, err, source)
			require.Equal(t, canonical, row[i].Text, source)
		}
	}
	return out, nil
}

func TestEveryActionChangesTheCopy(t *testing.T) {
	t.Parallel()
	name := func(text string) record { return record{"Name": text} }
	untried := slices.Clone(action.Types)
	for _, c := range []struct {
		actions string
		in, out record
	}{
		{`{type: mask, field: name}`, name(""), name("********")},
		{`{type: mask, field: Name}, {type: hash, field: Name}`, nil, record{}},
		{`{type: mask, field: Name, keep_first: 2, keep_last: 1}`, name("Łódź 🏭"), name("Łó********🏭")},
		{`{type: mask, field: Name, keep_last: 4}`, name("Łódź"), name("********")},
		{`{type: mask, field: Name, keep_first: 9223372036854775807, keep_last: 9}`, name("ab"), name("********")},
		{`{type: mask, field: Tags, keep_first: 1}`, record{"Tags": `["ab","c"]`}, record{"Tags": `["a********","********"]`}},
		{`{type: hash, field: Name}`, name(hashedText), name(hashDigest)},
		{`{type: set_value, field: k.number, value: 19.90}`, record{"k.number": "1"}, record{"k.number": "19.90"}},
		{`{type: set_value, field: new.key, value: 0171}`, nil, record{"new.key": "0171"}},
		{`{type: set_value, field: k.json, value: '{"b": 1, "a": 2}'}`, nil, record{"k.json": `{"a":2,"b":1}`}},
		{`{type: add_value, field: Name, value: x}`, name(""), name("")},
		{`{type: add_value, field: Tags, value: x}`, record{"Tags": "[]"}, record{"Tags": `["x"]`}},
		{`{type: add_value, field: new.key, value: x}`, nil, record{"new.key": "x"}},
		{`{type: add_value, field: new.key, value: x}`, record{"new.key": "from the record"}, record{"new.key": "from the record"}},
		{`{type: delete_value, field: Name}`, name("a"), record{}},
		{`{type: copy_value, field: k.date, to: k.datetime}`, record{"k.date": "2026-01-05"}, record{"k.date": "2026-01-05", "k.datetime": "2026-01-05T00:00:00Z"}},
		{`{type: copy_value, field: k.text, to: Name}`, name("kept"), name("kept")},
		{`{type: move_value, field: Tags, to: new.tags}`, record{"Tags": `["a"]`}, record{"new.tags": `["a"]`}},
		{`{type: replace, field: Name, find: ., replacement: ""}`, name("a.b.c"), name("abc")},
		{`{type: regex_replace, field: Name, pattern: '(\w)(?P<n>\d)(!)?', replacement: '${n}$1x$3$$'}`, name("a1 b2."), name("1ax$ 2bx$.")},
		{`{type: lower, field: Name}`, name("ΟΔΟΣ"), name("οδος")},
		{`{type: upper, field: Name}`, name("straße"), name("STRASSE")},
		{`{type: title, field: Name}`, name("éMILE de-la rue"), name("Émile De-La Rue")},
		{`{type: camel, field: Name}`, name(" Big RED_bus"), name("bigRedBus")},
		{`{type: trim, field: Name}`, name("\u00a0 a b\n"), name("a b")},
		{`{type: remove_line_breaks, field: Name}`, name("a\r\nb\nc\u2028d"), name("a b c d")},
		{`{type: remove_line_breaks, field: Name, replacement: ""}`, name("a\r\nb"), name("ab")},
		{`{type: normalize_date, field: Name}`, name("2026-01-05 01:00:00+02:00"), name("2026-01-04T23:00:00Z")},
		{`{type: normalize_date, field: Name}`, name(" "), record{}},
		{`{type: normalize_date, field: Name, format: dd/MM/yyyy HH:mm}`, name("5/1/2026 09:30"), name("2026-01-05T09:30:00Z")},
		{`{type: normalize_date, field: k.date, when: {field: Name, op: exists}}`, record{"k.date": "2026-01-05"}, record{"k.date": "2026-01-05"}},
		{`{type: add_tag, value: VIP}, {type: add_tag, value: b}`, record{"Tags": `["vip"]`}, record{"Tags": `["vip","b"]`}},
		{`{type: remove_tag, value: VIP}`, record{"Tags": `["vip","b"]`}, record{"Tags": `["b"]`}},
		{`{type: remove_all_tags}`, record{"Tags": `["a"]`}, record{"Tags": `[]`}},
		{`{type: add_alias, value: a}, {type: add_alias, value: b}, {type: remove_alias, value: a}`, nil, record{"Aliases": `["b"]`}},
		{`{type: change_entity_type, value: Client}`, record{"EntityType": "/Customer"}, record{"EntityType": "/Client"}},
		{`{type: expression, field: k.number, expression: k.number * 3}`, record{"k.number": "19.99"}, record{"k.number": "59.97"}},
		{`{type: mask, field: k.integer}, {type: expression, field: Name, expression: k.integer + "!"}`, record{"k.integer": "7"}, record{"k.integer": "********", "Name": "********!"}},
		{`{type: mask, field: k.integer, when: {field: k.integer, op: greater, value: 10}}`, record{"k.integer": "9"}, record{"k.integer": "9"}},
		{`{type: set_value, field: Name, value: b}, {type: upper, field: Name, when: {field: Name, op: equals, value: b}}`, name("a"), name("B")},
	} {
		out, err := run(t, c.actions, c.in)
		require.NoError(t, err, c.actions)
		require.Equal(t, c.out, out, c.actions)
		for _, a := range parse(t, c.actions) {
			untried = slices.DeleteFunc(untried, func(other action.Type) bool { return other == a.Type })
		}
	}
	require.Empty(t, untried)
}

func TestEqualNumbersHashAlike(t *testing.T) {
	t.Parallel()
	out, err := run(t, `{type: hash, field: k.number}, {type: hash, field: k.text}, {type: hash, field: Name}`,
		record{"k.number": "1.50", "k.text": "1.5", "Name": "1.50"})
	require.NoError(t, err)
	require.Equal(t, out["k.text"], out["k.number"])
	require.NotEqual(t, out["k.text"], out["Name"])
}

func TestTheLayoutTakesTheFinalTypes(t *testing.T) {
	t.Parallel()
	_, layout := compile(t, `{type: copy_value, field: k.integer, to: new.copy}, {type: mask, field: k.integer}, {type: upper, field: Tags},
		{type: normalize_date, field: k.text}, {type: expression, field: new.flag, expression: new.copy > 1}`)
	types := map[string]value.Type{}
	for _, slot := range layout.Slots() {
		types[slot.Name] = slot.Type
	}
	require.Equal(t, map[string]value.Type{
		"k.integer": value.Text, "new.copy": value.Integer, "Tags": value.List, "k.text": value.DateTime, "new.flag": value.Boolean,
	}, types)
}

func TestHiddenFollowsAValueBackToWhereItIsStored(t *testing.T) {
	t.Parallel()
	program, _ := compile(t, `{type: move_value, field: k.text, to: new.a}, {type: copy_value, field: new.a, to: new.b},
		{type: hash, field: new.b}, {type: mask, field: k.number}, {type: upper, field: Name}`)
	var names []string
	for _, slot := range program.Hidden() {
		names = append(names, slot.Name)
	}
	require.Equal(t, []string{"k.text", "k.number"}, names)
}

func TestMistakesAreRefusedWithTheirPath(t *testing.T) {
	t.Parallel()
	for source, want := range map[string]string{
		`{type: maks, field: Name}`:                                         `[1].type: unknown action "maks"; did you mean "mask"?`,
		`{type: mask, field: k.txet}`:                                       `[1].field: unknown field "k.txet"; did you mean "k.text"?`,
		`{type: mask, field: Name, value: x}`:                               `[1].value: mask does not take value`,
		`{type: mask, field: Name, keep_last: -1}`:                          `[1].keep_last: `,
		`{type: mask, field: Name, when: {field: x, op: exists}}`:           `[1].when.field: unknown field`,
		`{type: replace, field: Name, find: a}`:                             `[1].replacement: replace needs`,
		`{type: set_value, field: k.integer, value: x}`:                     `[1].value: "x" is not a whole number`,
		`{type: set_value, field: Name, value: "\0"}`:                       `[1].value: value holds a NUL`,
		`{type: copy_value, field: Name, to: name}`:                         `[1].to: Name is both`,
		`{type: copy_value, field: k.date, to: k.number}`:                   `[1].to: a value of type date does not fit`,
		`{type: delete_value, field: EntityType}`:                           `[1].field: every exported record needs`,
		`{type: regex_replace, field: Name, pattern: "(", replacement: ""}`: `[1].pattern: bad pattern`,
		`{type: regex_replace, field: Name, pattern: a, replacement: $1}`:   `[1].replacement: the pattern has no group "$1"`,
		`{type: normalize_date, field: Name, format: dd/MM}`:                `[1].format: date pattern "dd/MM" has no year`,
		`{type: change_entity_type, value: "a#b"}`:                          `[1].value: "a#b" is not an entity type`,
		`{type: expression, field: new.a, expression: new.a}`:               `[1].expression: unknown field`,
	} {
		_, err := action.Compile(parse(t, `{type: add_tag}, `+source), field.NewLayout(catalog), nil)
		faults := fault.List(err)
		require.Len(t, faults, 2, source)
		require.Contains(t, faults[1].Error(), want)
	}
	_, err := action.Compile(make([]action.Action, action.MaxActions+1), field.NewLayout(catalog), nil)
	require.True(t, fault.Has(err, fault.CodeLimit))
}

func TestRunErrorsNameTheActionAndNoValue(t *testing.T) {
	t.Parallel()
	in := record{"Name": strings.Repeat("secret#", 1000), "Tags": value.OfList(slices.Repeat([]string{"secret"}, 20_000)).Text}
	long := strings.Repeat("x", 2000)
	for source, want := range map[string]string{
		`{type: normalize_date, field: Name}`:                                       "(normalize_date of Name): the value is not a date",
		`{type: normalize_date, field: Name, format: yyyy}`:                         "does not fit the pattern",
		`{type: copy_value, field: Name, to: k.number}`:                             "the type of k.number is number",
		`{type: copy_value, field: Name, to: EntityType}`:                           "is not an entity type",
		`{type: expression, field: k.date, expression: Name}`:                       "(expression of k.date): the value is not a date",
		`{type: expression, field: EntityType, expression: k.text}`:                 "is null",
		`{type: replace, field: Name, find: s, replacement: ` + long + `}`:          "1 MiB",
		`{type: regex_replace, field: Name, pattern: ., replacement: ` + long + `}`: "1 MiB",
		`{type: hash, field: Tags}`:                                                 "1 MiB",
	} {
		_, err := run(t, source, in)
		require.ErrorContains(t, err, "actions[0] ")
		require.ErrorContains(t, err, want)
		require.NotContains(t, err.Error(), "secret")
	}
}

func TestActionsSurviveStorage(t *testing.T) {
	t.Parallel()
	const stored = `[{"type":"replace","field":"Name","find":"a","replacement":"","when":{"field":"Name","op":"equals","value":["0171"],"case_sensitive":true}}]`
	written, err := json.Marshal(parse(t, `{type: replace, field: Name, find: a, replacement: "", when: {field: Name, op: equals, value: 0171, case_sensitive: true}}`))
	require.NoError(t, err)
	require.JSONEq(t, stored, string(written))
}

func TestOneProgramServesManyGoroutines(t *testing.T) {
	t.Parallel()
	program, _ := compile(t, `{type: expression, field: Name, expression: lower(Name)}, {type: hash, field: Name}`)
	rows := make([]value.Value, 500)
	errs := make([]error, len(rows))
	var running sync.WaitGroup
	for i := range rows {
		rows[i] = value.Of(strings.ToUpper(hashedText))
		running.Go(func() { errs[i] = program.Run(rows[i : i+1]) })
	}
	running.Wait()
	for i := range rows {
		require.NoError(t, errs[i])
		require.Equal(t, hashDigest, rows[i].Text)
	}
}

//nolint:paralleltest // Allocations are counted for the whole process.
func TestAFixedMaskAllocatesNothing(t *testing.T) {
	program, _ := compile(t, `{type: mask, field: Name}`)
	row := make([]value.Value, 1)
	require.Zero(t, testing.AllocsPerRun(100, func() {
		row[0] = value.Of("someone@example.com")
		_ = program.Run(row)
	}))
	require.Equal(t, action.Masked, row[0].Text)
}
