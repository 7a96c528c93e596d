package e2e_test

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/cli"
	"github.com/sluice/sluice/internal/server"
	"github.com/sluice/sluice/internal/server/servertest"
	"github.com/sluice/sluice/internal/testing/pgtest"
)

// patience is how long a test waits for what should take moments.
const patience = 90 * time.Second

const userErrors = "userErrors { code field message }"

type object = map[string]any

// world is a Sluice and a database to export to, which it knows as the target dw.
type world struct {
	*testing.T
	servertest.Client
	server       *servertest.Server
	warehouseURL string
	warehouse    *pgxpool.Pool
}

func newWorld(t *testing.T, options ...func(*server.Config)) *world {
	t.Helper()
	t.Parallel()
	w := newWarehouse(t)
	w.server = servertest.Start(t, options...)
	w.Client = w.server.Client
	w.addTarget(w.warehouseURL)
	return w
}

func newWarehouse(t *testing.T) *world {
	t.Helper()
	w := &world{T: t, warehouseURL: pgtest.NewDatabase(t)}
	var err error
	w.warehouse, err = pgxpool.New(t.Context(), w.warehouseURL)
	require.NoError(t, err)
	t.Cleanup(w.warehouse.Close)
	return w
}

func (w *world) addTarget(url string) {
	w.Helper()
	w.apply("{kind: target, metadata: {name: dw}, spec: {connector: postgres, properties: {url: %q}}}", url)
}

// try runs the CLI and returns its output, its errors and whether it succeeded.
func (w *world) try(stdin string, args ...string) (stdout, stderr string, ok bool) {
	var out, errs bytes.Buffer
	variables := map[string]string{"SLUICE_URL": w.URL, "SLUICE_TOKEN": w.Token}
	status := cli.Run(w.Context(), cli.Env{Stdin: strings.NewReader(stdin), Stdout: &out, Stderr: &errs, LookupEnv: func(name string) (string, bool) {
		text, isSet := variables[name]
		return text, isSet
	}}, args)
	return out.String(), errs.String(), status == 0
}

func (w *world) sluice(args ...string) string {
	w.Helper()
	stdout, stderr, ok := w.try("", args...)
	require.True(w, ok, "sluice %s: %s", args, stderr)
	return stdout
}

// refused runs a command that must fail, and returns its errors.
func (w *world) refused(args ...string) string {
	w.Helper()
	stdout, stderr, ok := w.try("", args...)
	require.False(w, ok, "sluice %s: %s", args, stdout)
	return stderr
}

// apply returns the results and the warnings.
func (w *world) apply(format string, args ...any) string {
	w.Helper()
	stdout, stderr, ok := w.try(fmt.Sprintf(format, args...), "apply", "-")
	require.True(w, ok, stderr)
	return stdout + stderr
}

func (w *world) applyRefused(format string, args ...any) string {
	w.Helper()
	stdout, stderr, ok := w.try(fmt.Sprintf(format, args...), "apply", "-")
	require.False(w, ok, stdout)
	return stderr
}

func streamDocument(name, spec string) string {
	return "{kind: stream, metadata: {name: " + name + "}, spec: {" + spec + "}}"
}

// define applies a stream whose spec is given in YAML's flow style, without the braces.
func (w *world) define(name, spec string, args ...any) string {
	w.Helper()
	return w.apply(streamDocument(name, spec), args...)
}

// run defines a stream, starts it and waits for its first load.
func (w *world) run(name, spec string, args ...any) {
	w.Helper()
	w.define(name, spec, args...)
	w.sluice("stream", "start", name)
	w.wait(name)
}

func (w *world) wait(streams ...string) {
	w.Helper()
	for _, name := range streams {
		w.sluice("stream", "wait", name, "--timeout", patience.String())
	}
}

func (w *world) stream(name, selection string) servertest.JSON {
	w.Helper()
	return w.Query(w, "query ($id: ID!) { stream(id: $id) { "+selection+" } }", "id", name)
}

func code(key any) string { return fmt.Sprint("/Item#test:", key) }

// set writes keys of the vocabulary item, given as pairs of a name and a value.
func (w *world) set(key any, pairs ...any) {
	w.Helper()
	properties := object{}
	for i := 0; i < len(pairs); i += 2 {
		properties["item."+pairs[i].(string)] = pairs[i+1]
	}
	w.write(object{"code": code(key), "properties": properties})
}

func (w *world) write(records ...object) {
	w.Helper()
	w.Mutate(w, "mutation ($input: [RecordInput!]!) { writeRecords(input: $input) { "+userErrors+" } }", "input", records)
}

// fill writes the records 1 to count, each with its number as item.n.
func (w *world) fill(count int) {
	w.Helper()
	var batch []object
	for n := 1; n <= count; n++ {
		if batch = append(batch, object{"code": code(n), "properties": object{"item.n": n}}); len(batch) == 5000 || n == count {
			w.write(batch...)
			batch = nil
		}
	}
}

func (w *world) remove(key any) {
	w.Helper()
	w.sluice("records", "delete", code(key))
}

func (w *world) exec(sql string) {
	w.Helper()
	_, err := w.warehouse.Exec(w.Context(), sql)
	require.NoError(w, err)
}

func readRows(ctx context.Context, pool *pgxpool.Pool, sql string) ([]string, error) {
	rows, err := pool.Query(ctx, sql, pgx.QueryExecModeSimpleProtocol)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (string, error) {
		var cells []string
		for _, raw := range row.RawValues() {
			if cells = append(cells, string(raw)); raw == nil {
				cells[len(cells)-1] = "null"
			}
		}
		return strings.Join(cells, " "), nil
	})
}

// rows returns each row of a query on the warehouse as its values with spaces between them.
func (w *world) rows(sql string) []string {
	w.Helper()
	rows, err := readRows(w.Context(), w.warehouse, sql)
	require.NoError(w, err)
	return rows
}

func (w *world) expect(sql string, rows ...string) {
	w.Helper()
	require.Equal(w, append([]string{}, rows...), w.rows(sql), sql)
}

// eventually waits for the warehouse to come right with no help from `stream wait`.
func (w *world) eventually(sql string, rows ...string) {
	w.Helper()
	require.EventuallyWithT(w, func(c *assert.CollectT) {
		got, err := readRows(w.Context(), w.warehouse, sql)
		require.NoError(c, err)
		require.Equal(c, append([]string{}, rows...), got)
	}, patience, 10*time.Millisecond)
}

func (w *world) until(what string, holds func() bool) {
	w.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		require.True(w, time.Now().Before(deadline), "waited in vain until %s", what)
	}
}

// newOwnDatabase is a world whose queries go to Sluice's own database, for what the API does not show.
func newOwnDatabase(w *world) *world {
	w.Helper()
	pool, err := pgxpool.New(w.Context(), w.server.Config.DatabaseURL)
	require.NoError(w, err)
	w.Cleanup(pool.Close)
	return &world{T: w.T, warehouse: pool}
}
