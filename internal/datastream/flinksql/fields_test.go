package flinksql_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/datastream/flinksql"
	"github.com/sluice/sluice/internal/datastream/schema"
	"github.com/sluice/sluice/internal/testing/pgtest"
)

func define(t *testing.T, computed, watermark string) schema.Schema {
	t.Helper()
	s, err := schema.Spec{
		Fields: []schema.FieldSpec{
			{Name: "at", Expression: computed},
			{Name: "millis", Type: "BIGINT"},
			{Name: "stored", Key: schema.MetadataTimestamp, Type: "TIMESTAMP_LTZ(3)"},
			{Name: "offset", Key: schema.MetadataOffset},
			{Name: "partition", Key: schema.MetadataPartition},
			{Name: "seen", Expression: "PROCTIME()"},
			{Name: "added", Type: "STRING"},
		},
		Watermark: &schema.Watermark{Name: "at", Expression: watermark},
	}.Define(nil)
	require.NoError(t, err)
	return s
}

func TestTextsGiveEveryKindOfField(t *testing.T) {
	t.Parallel()
	given := define(t, "TO_TIMESTAMP_LTZ(millis + `offset`, 3)", "`at` - INTERVAL '5' SECOND")
	s, err := flinksql.Complete(given)
	require.NoError(t, err)
	require.Equal(t, "TIMESTAMP_LTZ(3)", s.Fields[0].Type.String())
	require.Zero(t, given.Fields[0].Type, "the argument is left alone")

	delay, err := flinksql.WatermarkDelay(s)
	require.NoError(t, err)
	require.Equal(t, 5*time.Second, delay)

	texts, err := flinksql.Texts(s, flinksql.Entry{Row: "array['1000']", WrittenAt: storedAt, Position: "7", Partition: "2"})
	require.NoError(t, err)
	var got string
	require.NoError(t, pgtest.NewPool(t).QueryRow(t.Context(), "select array_to_string(array["+strings.Join(texts, ", ")+"], '|', 'null')").Scan(&got))
	require.Equal(t, "1970-01-01 00:00:01.007Z|1000|2026-03-01 08:30:15.123Z|7|2|2026-03-01 08:30:15.123Z|null", got)
}

func TestCompleteRefusesWithThePath(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ computed, watermark, want string }{
		{"milis", "", `fields[0].expression: field "at": line 1, column 1: unknown column "milis"; did you mean "millis"?`},
		{"seen", "", `fields[0].expression: field "at": line 1, column 1: "seen" is computed too`},
		{"UUID()", "", `fields[0].expression: field "at": line 1, column 1: UUID() would give each reader`},
		{"NULL", "", `fields[0].expression: field "at": line 1, column 1: NULL has no type`},
		{"SUM(millis)", "", `fields[0].expression: field "at": line 1, column 1: SUM is an aggregate`},
		{"millis", "", `watermark: a watermark needs a TIMESTAMP or TIMESTAMP_LTZ field, and "at" is BIGINT`},
		{"stored", "stored", "watermark: line 1, column 1: a watermark is its field"},
		{"stored", "at + INTERVAL '1' SECOND", "watermark: line 1, column 4: a watermark is its field"},
		{"stored", "at - INTERVAL '-1' SECOND", "watermark: line 1, column 6: a watermark cannot run ahead"},
		{"stored", "at - INTERVAL '1' MONTH", "watermark: line 1, column 6: expected an interval of days"},
	} {
		_, err := flinksql.Complete(define(t, c.computed, c.watermark))
		require.ErrorContains(t, err, c.want)
		require.True(t, fault.Has(err, fault.CodeInvalid))
	}
}
