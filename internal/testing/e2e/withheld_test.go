package e2e_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// as returns the world as a new user with a role sees it.
func (w *world) as(role string) *world {
	other := *w
	other.Client = w.server.NewUser(w, "a "+role, role)
	return &other
}

// failWithAValue has the load and a verification of the stream items fail with an error that quotes a record.
func (w *world) failWithAValue() {
	w.Helper()
	w.set(1, "mail", "zyx@example.org")
	w.run("items", "export: {target: dw, mappings: [{source: item.mail, name: mail}]}")
	w.exec(`create function refuse() returns trigger language plpgsql as $$ begin raise 'not %', new.mail; end $$;
		create trigger refuse before insert or update on items for each row execute function refuse()`)
	w.sluice("stream", "reprocess", "items")
	require.Contains(w, w.refused("stream", "verify", "items"), "not zyx@example.org")
}

func TestErrorsThatQuoteAValueAreWithheldFromWhoCannotReadRecords(t *testing.T) {
	w := newWorld(t)
	w.failWithAValue()

	viewer, steward := w.as("viewer"), w.as("steward")
	selecting := func(selection string) func(*world) string {
		return func(w *world) string { return w.stream("items", selection).String() }
	}
	for name, read := range map[string]func(*world) string{
		"reason":       selecting("notExportingReason"),
		"figures":      selecting("monitoring { notExportingReason }"),
		"log":          selecting("log { nodes { message } }"),
		"verification": selecting("verifications { nodes { error } }"),
		"wait":         func(w *world) string { return w.refused("stream", "wait", "items", "--timeout", "1ms") },
		"watch": func(w *world) string {
			return w.Subscribe(t, `subscription { streamMonitoring(id: "items") { notExportingReason } }`).Next(t).String()
		},
	} {
		require.Contains(t, read(steward), "not zyx@example.org", name)
		shown := read(viewer)
		require.NotContains(t, shown, personal, name)
		require.Contains(t, shown, "withheld", name)
	}
}

func TestErrorsOfFileRunsAndSinksAreWithheldFromWhoCannotReadRecords(t *testing.T) {
	w := newFileWorld(t, "mappings: [{source: item.n, name: n}]")
	w.do(`createStream(input: {name: "events", %s})`, schemaOf("n=int"))
	w.sluice("connection", "create", "--name", "sink", "--target", "out", "--stream-id", "events")
	w.sluice("connection", "activate", "sink")
	folder := filepath.Join(w.server.Config.ExportDir, "out")
	require.NoError(t, os.RemoveAll(folder))
	require.NoError(t, os.WriteFile(folder, nil, 0o600))
	w.sluice("stream", "run-export", "items")
	w.sluice("connection", "run-export", "sink")

	viewer := w.as("viewer")
	for name, read := range map[string]func(*world) string{
		"runs": func(w *world) string { return w.stream("items", "exportRuns { nodes { error } }").String() },
		"watch": func(w *world) string {
			return w.Subscribe(t, `subscription { exportRuns(stream: "items") { error } }`).Next(t).String()
		},
		"sink":     func(w *world) string { return w.sluice("connection", "get", "sink") },
		"manifest": func(w *world) string { return w.sluice("query", "--kind", "connection") },
	} {
		const cause = "export to "
		w.until(name+" shows the cause", func() bool { return strings.Contains(read(w), cause) })
		shown := read(viewer)
		require.NotContains(t, shown, cause, name)
		require.Contains(t, shown, "withheld", name)
	}
}
