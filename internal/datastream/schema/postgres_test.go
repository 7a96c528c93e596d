package schema_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/testing/pgtest"
)

// castAll returns what PostgreSQL writes for each text, cast to a type.
func castAll(t *testing.T, conn *pgx.Conn, postgresType string, texts []string) []string {
	t.Helper()
	rows, _ := conn.Query(t.Context(), "select format('%s', given::"+postgresType+") from unnest($1::text[]) with ordinality u(given, n) order by n", texts)
	written, err := pgx.CollectRows(rows, pgx.RowTo[string])
	require.NoError(t, err)
	return written
}

func connect(t *testing.T) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), pgtest.NewDatabase(t))
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

func TestWritesFloatsAsPostgreSQLDoes(t *testing.T) {
	t.Parallel()
	conn, random := connect(t), rand.New(rand.NewPCG(1, 2))
	for _, c := range []struct {
		name, postgresType string
		bits, maxExponent  int
		anyFloat           func() float64
	}{
		{"float", "real", 32, 127, func() float64 { return float64(math.Float32frombits(random.Uint32())) }},
		{"double", "double precision", 64, 1023, func() float64 { return math.Float64frombits(random.Uint64()) }},
	} {
		texts := []string{"0", "-0"}
		for exponent := -c.maxExponent - 20; exponent <= c.maxExponent; exponent++ {
			texts = append(texts, strconv.FormatFloat(math.Ldexp(1, exponent), 'g', -1, c.bits))
		}
		for exponent := -10; exponent < 35; exponent++ {
			for n := range 300 { // Round numbers are the ones that lie halfway between two floats.
				texts = append(texts, fmt.Sprintf("%de%d", n, exponent))
			}
		}
		for range 20_000 {
			texts = append(texts, fmt.Sprintf("%de%d", random.Int64N(1<<random.IntN(56)+1), random.IntN(30)-15))
			texts = append(texts, fmt.Sprintf("%d.%0*d", random.IntN(1<<random.IntN(20)), random.IntN(9), random.IntN(1<<random.IntN(20))))
			if f := c.anyFloat(); !math.IsNaN(f) && !math.IsInf(f, 0) {
				texts = append(texts, strconv.FormatFloat(f, 'g', 17, 64))
			}
		}
		floatType := typeOf(t, c.name)
		for i, want := range castAll(t, conn, c.postgresType, texts) {
			got, err := floatType.Parse(texts[i])
			require.NoError(t, err, texts[i])
			require.Equal(t, want, got, "%s %s", c.name, texts[i])
		}
	}
}

func TestReadsWhatPostgreSQLWrites(t *testing.T) {
	t.Parallel()
	conn := connect(t)
	_, err := conn.Exec(t.Context(), "set timezone = 'Asia/Kolkata'")
	require.NoError(t, err)
	for _, c := range []struct {
		name, postgresType string
		texts              []string
	}{
		{"boolean", "boolean", []string{"true", "false"}},
		{"decimal(20, 2)", "numeric(20, 2)", []string{"12345678901234567.89", "-0.10"}},
		{"date", "date", []string{"0001-01-01", "9999-12-31"}},
		{"time(6)", "time", []string{"00:00:00", "23:59:59.999999"}},
		{"timestamp", "timestamp", []string{"0001-01-01 00:00:00", "9999-12-31 23:59:59.999999"}},
		{"timestamp_ltz", "timestamptz", []string{"0001-01-01 00:00:00Z", "1900-01-01 00:00:00Z", "2026-12-31 23:59:59.5Z"}},
		{"interval", "interval", []string{"0", "-90.5", "1000000.000001"}},
		{"interval", "interval + '2 days' - '48 hours'", []string{"0", "-90.5", "1000000.000001"}},
		{"row<b array<double>, a map<date, string>>", "jsonb", []string{`{"b":[1e+30,1e-07],"a":{"2026-01-01":"\"é"}}`}},
	} {
		for i, written := range castAll(t, conn, c.postgresType, c.texts) {
			got, err := typeOf(t, c.name).Parse(written)
			require.NoError(t, err, written)
			require.Equal(t, c.texts[i], got, written)
		}
	}
}
