package e2e_test

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestErasurePurgesAnErrorThatQuotesTheTargetsCopyBeforeThatIsDeleted(t *testing.T) {
	w := newWorld(t)
	own := newOwnDatabase(w)
	w.failWithAValue()
	// The deletion fails for now, so the target can still quote the record in an error.
	w.exec(`create function stay() returns trigger language plpgsql as $$ begin raise 'not yet'; end $$;
		create trigger stay before delete on items for each statement execute function stay()`)
	w.erase(code(1))
	own.exec(`insert into sluice.reader_log (reader_id, severity, area, message)
		select id, 'ERROR', 'EXPORT_TARGET', 'not zyx@example.org' from sluice.stream`)

	w.exec("drop trigger stay on items")
	w.erase(code(1))
	w.wait("items")
	w.requireErrorsPurged()
}

// requireErrorsPurged waits only for river_job, where a job that was just ending stores its error after the erasure.
func (w *world) requireErrorsPurged() {
	w.Helper()
	w.until("the last failed job has been deleted", func() bool {
		tables := tablesWith(w.dump(w.server.Config.DatabaseURL), personal)
		require.Subset(w, []string{"river_job"}, tables)
		return len(tables) == 0
	})
}
