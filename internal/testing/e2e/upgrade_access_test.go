package e2e_test

import (
	"bytes"
	"compress/gzip"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/testing/pgtest"
)

func TestTheFirstReleasesStoppedStreamsResumeAndItsWebhookPathsAreHidden(t *testing.T) {
	t.Parallel()
	packed, err := os.ReadFile(storedDatabases + "/00010.sql.gz")
	require.NoError(t, err)
	dump, err := gzip.NewReader(bytes.NewReader(packed))
	require.NoError(t, err)
	w, database := newWarehouse(t), pgtest.NewDatabase(t)
	postgresTool(t, dump, "psql", "--no-psqlrc", "--quiet", "--set", "ON_ERROR_STOP=1", database)
	// The target has recovered from an outage, and its stream is still stopped. Its stored address is long gone, and nothing is to try it.
	pgtest.Exec(t, database, `set search_path = sluice;
		update target set checked_at = now() + interval '1 day';
		update stream set status = 'STOPPED', resume_to = 'STREAMING',
			status_reason = 'target "dw" is unhealthy: 127.0.0.1:1/s3cr3t did not answer within 10s' where name = 'items';
		insert into target_check (target_id, message) select target_id, status_reason from stream where name = 'items';
		insert into reader_log (reader_id, severity, area, message) select id, 'ERROR', 'HEALTH_CHECK', status_reason from stream where name = 'items';
		insert into audit (user_name, kind, resource_id, resource_name, action, after)
			select 'Sluice', 'stream', id, name, 'stop', jsonb_build_object('status', status, 'reason', status_reason) from stream where name = 'items';
		insert into audit (user_name, kind, resource_id, resource_name, action, before)
			values ('admin', 'target', '00000000', 'gone', 'delete', '{"connector": "http", "properties": {"url": "http://127.0.0.1:1/s3cr3t"}}')`)
	w.moveTo(database)

	reader := w.asHolderOf("reader", "--streams", "informed", "--export-targets", "informed", "--records", "informed", "--administration", "informed")
	for _, command := range [][]string{{"stream", "get", "items"}, {"stream", "log", "items"}, {"target", "checks", "dw"}, {"audit", "-o", "json"}} {
		shown := reader.sluice(command...)
		require.Contains(t, shown, "127.0.0.1:1/(hidden)", command)
		require.NotContains(t, shown, "s3cr3t", command)
	}

	w.sluice("target", "update", "dw", "--prop", "url="+w.warehouseURL)
	w.wait("items")
	w.expect(mirror, "1 1", "2 20", "3 3")
}
