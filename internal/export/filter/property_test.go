package filter_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/unicode/rangetable"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/export/filter"
	"github.com/sluice/sluice/internal/records/field"
)

var (
	letters = strings.Split("aAbsSßẞſσςΣiIİıkKKéÉǅŉﬁ東😀_%\\'1 \n", "")
	samples = map[value.Type][]string{
		value.Integer:  {"0", "1", "-1", "10", "9007199254740993", "9007199254740992", "-9223372036854775808"},
		value.Number:   {"0", "0.00", "1", "1.0", "1.5", "1.50", "-0.5", "10", "100.0", "9223372036854775808"},
		value.Boolean:  {"true", "false"},
		value.Date:     {"2024-02-29", "2026-01-05", "0001-01-01", "9999-12-31"},
		value.DateTime: {"2026-01-05T00:00:00Z", "2026-01-05T00:00:00.5Z", "2026-01-05T00:00:00.05Z", "9999-12-31T23:59:59.999999999Z"},
		value.JSON:     {"{}", "1"},
	}
	strays = []string{"", "x", "-0", "01", "1.", "1e5", "NaN", "1\n", "١", "2026-02-30", "2026-01-05T00:00:00.50Z", "TRUE"}
	atoms  = []string{
		".", "(?s:.)", `\d`, `\w`, `\W`, `\s`, `\pL`, `\p{Greek}`, "[a-k]", "[^sσ]", "[[:upper:]]", "(?-i:a)", "(?i:ſ)", `[^\x00-\x{10FFFF}]`,
		"^", "$", "(?m:^)", "(?m:$)", `\b`, `\B`, "()", "a", "b", "s", "ß", "Σ", "İ", "k", "😀", `\\`, `\n`, " ",
	}
)

type generator struct{ *rand.Rand }

func pick[T any](g generator, among []T) T { return among[g.IntN(len(among))] }

func (g generator) text(t value.Type) string {
	if samples[t] != nil {
		return pick(g, samples[t])
	}
	var text strings.Builder
	for range g.IntN(4) {
		text.WriteString(pick(g, letters))
	}
	return text.String()
}

func (g generator) pattern(depth int) string {
	switch choice := g.IntN(5); {
	case depth == 0 || choice == 0:
		return pick(g, atoms)
	case choice == 1:
		return "(" + g.pattern(depth-1) + "|" + g.pattern(depth-1) + ")"
	case choice == 2:
		return "(" + g.pattern(depth-1) + ")" + pick(g, []string{"*", "+", "?", "*?", "{2}", "{0}", "{1,3}", "{2,}"})
	}
	return g.pattern(depth-1) + g.pattern(depth-1)
}

var fields = append(slices.Clone(catalog.Keys()),
	field.Field{Name: field.Tags, Type: value.List}, field.Field{Name: field.Name, Type: value.Text},
	related(false, value.Text), related(false, value.DateTime), related(true, value.Text), related(true, value.Number), related(true, value.Date))

func related(incoming bool, t value.Type) field.Field {
	f, _ := field.Hop{EdgeType: "/To", Incoming: incoming}.To(field.Field{Name: "k." + string(t), Type: t})
	return f
}

func (g generator) records(count int) []record {
	records := make([]record, count)
	for i := range records {
		records[i] = record{field.Now.Name: pick(g, []string{"2026-01-05T00:00:00Z", "2026-01-05T00:00:00.05Z", "2026-01-05T00:00:01Z", "2026-01-04T22:30:00Z"})}
		for _, f := range fields {
			switch choice := g.IntN(8); {
			case choice == 0:
			case f.Via.Incoming && choice == 1:
				records[i][f.Name] = field.TooLong
			case f.Via.Incoming:
				records[i][f.Name] = value.OfList([]string{g.text(f.Via.FarType), pick(g, strays), g.text(f.Via.FarType)}[:1+g.IntN(3)]).Text
			case f.Type == value.List:
				records[i][f.Name] = value.OfList([]string{g.text(value.Text), g.text(value.Text)}[:g.IntN(3)]).Text
			case choice == 1:
				records[i][f.Name] = pick(g, strays)
			case choice == 2:
				records[i][f.Name] = g.text(pick(g, value.KeyTypes))
			default:
				records[i][f.Name] = g.text(f.Type)
			}
		}
	}
	return records
}

func (g generator) node(depth int) filter.Node {
	if depth > 0 && g.IntN(3) == 0 {
		members := []filter.Node{g.node(depth - 1), g.node(depth - 1)}
		return pick(g, []filter.Node{{All: members}, {Any: members}})
	}
	f := pick(g, fields)
	n := filter.Node{Field: f.Name, Op: pick(g, filter.OpsFor(f)), CaseSensitive: g.IntN(3) == 0}
	fewest, most := n.Op.Arity()
	for range min(most, fewest+g.IntN(3)) {
		n.Value = append(n.Value, g.text(f.Far().Type))
	}
	if strings.Contains(string(n.Op), "within") {
		n.Value = filter.Operands{pick(g, []string{"1s", "90m", "700d"})}
	}
	return n
}

// agree runs the filters that compile, and requires most of them to do so and many to tell records apart.
func agree(t *testing.T, count int, next func(generator) filter.Node) {
	t.Helper()
	conn, g := connect(t), generator{rand.New(rand.NewPCG(1, 2))}
	records, telling := g.records(100), 0
	for range count {
		n := next(g)
		if _, err := filter.Compile(&n, catalog.Lookup); err != nil {
			continue
		}
		if got := verdicts(t, conn, &n, records); slices.Contains(got, true) && slices.Contains(got, false) {
			telling++
		}
	}
	require.Greater(t, telling, count/2)
}

func TestRandomFiltersAgree(t *testing.T) {
	t.Parallel()
	agree(t, 800, func(g generator) filter.Node { return g.node(2) })
}

func TestRandomPatternsAgree(t *testing.T) {
	t.Parallel()
	agree(t, 800, func(g generator) filter.Node {
		return filter.Node{Field: "Name", Op: filter.Matches, Value: []string{g.pattern(4)}, CaseSensitive: g.IntN(2) == 0}
	})
}

func TestTheLargestPatternsThatCompileRunInPostgreSQL(t *testing.T) {
	t.Parallel()
	conn := connect(t)
	distinct := func(format string) func(int) string {
		return func(n int) string {
			var pattern strings.Builder
			for i := range n {
				fmt.Fprintf(&pattern, format, '一'+rune(2*i))
			}
			return pattern.String()
		}
	}
	families := []func(int) string{distinct("%c?"), distinct("[^%c]?"), distinct(".*%c?"), distinct("(^|$|%c)"), distinct(`(\b|\B|%c)`), distinct("(?m:^|$|%c)")}
	for _, format := range []string{`(a?){%d}`, `(.?){%d}b`, `\pL{1,%d}`, `(abcdefgh){%d}`, `(a*b*){%d}`, `(\w+(,|$)){%d}`, `(^|\b|$)(\w?\W?){%d}(\B|$)`, `(?m)(^a?$\n){1,%d}`} {
		families = append(families, func(n int) string { return fmt.Sprintf(format, n) })
	}
	for _, family := range families {
		var largest *filter.Node
		for size := 1; size <= 255; size++ {
			n := &filter.Node{Field: "Name", Op: filter.Matches, Value: []string{family(size)}}
			if _, err := filter.Compile(n, catalog.Lookup); err != nil {
				break
			}
			largest = n
		}
		require.NotNil(t, largest, family(1))
		verdicts(t, conn, largest, []record{{"Name": ""}, {"Name": "ab, 一"}})
	}
}

func TestEveryCasedCharacterFoldsAlike(t *testing.T) {
	t.Parallel()
	conn := connect(t)
	var records []record
	var operands filter.Operands
	// Newer characters depend on the age of the server's ICU.
	isNew := func(r rune) bool { return !unicode.Is(rangetable.Assigned("9.0.0"), r) }
	for r := rune(1); r <= unicode.MaxRune; r++ {
		if isNew(r) || strings.ContainsFunc(filter.Fold(string(r)), isNew) {
			continue
		}
		if text := string(r); unicode.SimpleFold(r) != r || filter.Fold(text) != text {
			// The number ties each record to its own operand.
			text = fmt.Sprint(int(r), text)
			records, operands = append(records, record{"Name": text}), append(operands, text)
		}
	}
	require.NotContains(t, verdicts(t, conn, &filter.Node{Field: "Name", Op: filter.In, Value: operands}, records), false)
}
