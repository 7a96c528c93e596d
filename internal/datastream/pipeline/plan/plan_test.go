package plan_test

import (
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/datastream/flinksql/syntax"
	"github.com/sluice/sluice/internal/datastream/pipeline/plan"
	"github.com/sluice/sluice/internal/datastream/pipeline/run"
	"github.com/sluice/sluice/internal/datastream/schema"
	"github.com/sluice/sluice/internal/datastream/streamlog"
	"github.com/sluice/sluice/internal/testing/pgtest"
)

// streams has the append stream a and the change stream c.
func streams(tb testing.TB) plan.Streams {
	fields := []schema.FieldSpec{{Name: "id", Type: "int"}, {Name: "s", Type: "string"}, {Name: "t", Type: "timestamp(3)"}, {Name: "l", Type: "array<row<x int, y bytes>>"}}
	watermark := &schema.Watermark{Name: "t", Expression: "t"}
	logs := map[string]*streamlog.Log{}
	for name, spec := range map[string]schema.Spec{
		"a": {Fields: fields, PartitionKey: []string{"s"}, Watermark: watermark},
		"c": {Fields: fields, PrimaryKey: []string{"id"}, Watermark: watermark},
	} {
		s, err := spec.Define(nil)
		require.NoError(tb, err)
		logs[name] = &streamlog.Log{ID: name, Schema: s, Partitions: 1}
	}
	return func(name syntax.Ident) (*plan.Input, error) {
		if logs[name.Name] == nil {
			return nil, syntax.Errorf(name, "no such stream")
		}
		return &plan.Input{Name: name.Name, Log: logs[name.Name]}, nil
	}
}

func planOf(sql string, streams plan.Streams) (*plan.Plan, error) {
	statement, err := syntax.Parse(sql)
	if err != nil {
		return nil, err
	}
	q, err := plan.Bind(statement, streams)
	if err != nil {
		return nil, err
	}
	output, err := q.Infer()
	if err != nil {
		p, _, err := q.Sample("sample_")
		return p, err
	}
	return q.Write(&streamlog.Log{ID: "output", Schema: output}, q.Targets(output), "state_")
}

// FuzzPlan checks that a statement is either refused with its place, or becomes SQL that PostgreSQL can plan.
func FuzzPlan(f *testing.F) {
	known, pool := streams(f), pgtest.NewPool(f)
	for _, sql := range []string{
		"INSERT INTO o (p, q) SELECT id, l[1].y FROM a WHERE s LIKE 'a%' AND id / 2 > 0",
		"SELECT NULL, 1 FROM c WHERE TRUE AND NULL",
		"WITH w AS (SELECT * FROM TABLE(to_change(a))) SELECT 1, * FROM w UNION ALL SELECT 2, * FROM c",
		"SELECT op, after.*, NOW() FROM TABLE(to_append(c))",
		"SELECT id, n, MIN(y), MAX(s), AVG(DISTINCT x) FROM c, UNNEST(l) WITH ORDINALITY AS u (x, y, n) GROUP BY id, n HAVING COUNT(*) > 1",
		"SELECT DISTINCT a.l, NOW() FROM a LEFT JOIN c ON a.id = c.id + 0.5 AND a.t < c.t JOIN c d ON d.l = a.l",
		"SELECT COUNT(*), MAX(t) FILTER (WHERE s = '') FROM c",
		"SELECT 1 FROM a JOIN a b ON a.s = b.s",
		"SELECT window_end, COUNT(DISTINCT l) FROM TABLE(HOP(TABLE c, DESCRIPTOR(t), INTERVAL '1' HOUR, INTERVAL '1' DAY, INTERVAL '5' MINUTE)) GROUP BY window_start, window_end",
		"SELECT window_start FROM TABLE(TUMBLE(TABLE a, DESCRIPTOR(t), INTERVAL '1' DAY))",
		"SELECT LAG(l, 2, l) OVER (PARTITION BY s, id ORDER BY t), LAG(NULL) OVER (PARTITION BY s, id ORDER BY t) FROM a",
		"SELECT 1 FROM (SELECT LAG(id) OVER (ORDER BY t) FROM a)",
		"SELECT k, v FROM a, UNNEST(MAP[s, l]) AS m (k, v)",
	} {
		_, err := planOf(sql, known)
		require.NoError(f, err, sql)
		f.Add(sql)
	}
	f.Fuzz(func(t *testing.T, sql string) {
		p, err := planOf(sql, known)
		if err != nil {
			require.Regexp(t, `^line [1-9]\d*, column [1-9]\d*: `, err.Error())
			return
		}
		err = pgx.BeginFunc(t.Context(), pool, func(tx pgx.Tx) error { return run.Rehearse(t.Context(), tx, p) })
		require.True(t, err == nil || fault.Has(err, fault.CodeLimit), "%s: %v", sql, err)
	})
}
