package schema_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/datastream/schema"
)

type generator struct{ *rand.Rand }

var scalarTypes = []string{
	"string", "bytes", "boolean", "smallint", "int", "bigint", "decimal(22, 3)", "float", "double", "date", "time(9)", "timestamp(9)", "timestamp_ltz(9)", "interval",
}

func (g generator) typeText(depth int) string {
	switch g.IntN(2+3*depth) - 2 {
	case -2, -1:
		return scalarTypes[g.IntN(len(scalarTypes))]
	case 0, 3:
		return g.typeText(depth-1) + " array"
	case 1:
		return fmt.Sprintf("map<%s, %s>", g.typeText(0), g.typeText(depth-1))
	}
	return fmt.Sprintf("row<z %s not null, `a \"b` %s>", g.typeText(depth-1), g.typeText(depth-1))
}

// value returns what encoding/json writes as a value of the type, in another spelling and order than the canonical one.
func (g generator) value(t schema.Type) any {
	if !t.NotNull && g.IntN(6) == 0 {
		return nil
	}
	members, elements := map[string]any{}, []any{}
	switch t.Kind {
	case schema.Array:
		for range g.IntN(4) {
			elements = append(elements, g.value(*t.Element))
		}
		return elements
	case schema.Map:
		members[fmt.Sprint(g.scalar(t.Key.Kind))] = g.value(*t.Element)
	case schema.Struct:
		for _, member := range t.Members {
			members[member.Name] = g.value(member.Type)
		}
	default:
		return g.scalar(t.Kind)
	}
	return members
}

func (g generator) scalar(kind schema.Kind) any {
	instant := time.Unix(g.Int64N(2e11)-5e10, g.Int64N(1e9)).In(time.FixedZone("", 1800*(g.IntN(48)-24)))
	text := strings.Repeat([]string{"", "é🏭", "\"\\\n", "<\u2028>", `\u0000`}[g.IntN(5)], g.IntN(50))
	return map[schema.Kind]any{
		schema.Varchar: text, schema.Varbinary: base64.StdEncoding.EncodeToString([]byte(text)), schema.Boolean: g.IntN(2) == 0,
		schema.SmallInt: int16(g.Uint32()), schema.Int: int32(g.Uint32()), schema.BigInt: int64(g.Uint64()),
		schema.Decimal: json.Number(fmt.Sprintf("%de-%d", int64(g.Uint64()), g.IntN(4))),
		schema.Float:   float32(math.Ldexp(g.NormFloat64(), g.IntN(200)-100)), schema.Double: math.Ldexp(g.NormFloat64(), g.IntN(2000)-1000),
		schema.Date: instant.Format(time.DateOnly), schema.Time: instant.Format("15:04:05.000000000"),
		schema.Timestamp: instant.Format(time.RFC3339Nano), schema.TimestampLTZ: instant.Format(time.RFC3339Nano),
		schema.Interval: fmt.Sprintf("PT%dM%d.50S", g.IntN(1e6), g.IntN(60)),
	}[kind]
}

func TestAnyRecordSurvivesPrintingWideningAndExport(t *testing.T) {
	t.Parallel()
	g := generator{rand.New(rand.NewPCG(3, 4))}
	widen := strings.NewReplacer("smallint", "float", "bigint", "decimal(21, 2)", "decimal(22, 3)", "decimal(30, 5)", "float", "double", "row<", "row<new int, ")
	for range 1000 {
		text := g.typeText(g.IntN(4))
		s := define(t, nil, "v="+text)
		fieldType, decoder := s.Fields[0].Type, schema.NewDecoder(s)
		sent, err := json.MarshalIndent(map[string]any{"v": g.value(fieldType)}, "", " ")
		require.NoError(t, err)
		row, err := decoder.Decode(sent)
		require.NoError(t, err, "%s %s", text, sent)

		printed := s.AppendJSON(nil, row)
		require.True(t, json.Valid(printed), "%s", printed)
		again, err := decoder.Decode(printed)
		require.NoError(t, err)
		require.Equal(t, row, again)
		if !row[0].Present {
			continue
		}

		exported, err := fieldType.Export(row[0])
		require.NoError(t, err)
		canonical, err := value.Parse(fieldType.ValueType(), exported.Text)
		require.NoError(t, err)
		require.Equal(t, canonical, exported.Text)
		back, err := fieldType.Parse(exported.Text)
		require.NoError(t, err)
		require.Equal(t, row[0].Text, back)

		if wider := typeOf(t, widen.Replace(text)); wider.Holds(fieldType) {
			_, err = wider.Parse(row[0].Text)
			require.NoError(t, err)
		} else {
			require.Contains(t, text, "map<", "only a key's text must stay as it is")
		}
	}
}
