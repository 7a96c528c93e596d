package kafkasource_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/sluice/sluice/internal/connector/source/sourcetest"
)

// awayDuringADelete has a source read the rows 0 to 2 of a compacted topic. While it is stopped, 1 is deleted, 2 changed and 3 added.
func awayDuringADelete(t *testing.T, retention string) (*cluster, *sourcetest.Engine) {
	t.Helper()
	c := newCluster(t, 1)
	require.NoError(t, c.fake.DeleteTopic(topic))
	require.NoError(t, c.fake.CreateTopic(topic, 1, map[string]string{"cleanup.policy": "compact", "delete.retention.ms": retention}))
	c.produce(record("0", `{"id":0,"n":1}`), record("1", `{"id":1,"n":1}`), record("2", `{"id":2,"n":1}`))
	e := c.engine(nil, "id int primary key", "n int")
	c.drain(e)
	c.produce(record("1", ""), record("2", `{"id":2,"n":2}`))
	c.produce(record("2", `{"id":2,"n":3}`))
	c.produce(record("3", `{"id":3,"n":1}`))
	return c, e
}

var rowsAfterTheDelete = []string{`{"id":0,"n":1}`, `{"id":2,"n":3}`, `{"id":3,"n":1}`}

func TestFailsWhenATombstoneMayHaveExpiredUnread(t *testing.T) {
	t.Parallel()
	c, e := awayDuringADelete(t, "0")
	c.fake.Compact()
	for range 2 {
		err := e.Start().Wait()
		require.True(t, sourcetest.IsFatal(err), "%v", err)
		require.ErrorContains(t, err, "deletes may have been missed")
		require.ErrorContains(t, err, "delete.retention.ms is 0")
	}

	e.Force()
	c.drain(e)
	require.Equal(t, rowsAfterTheDelete, e.Rows(0))
}

func TestFailsWhenTheLastOffsetsHaveExpiredUnread(t *testing.T) {
	t.Parallel()
	c, e := awayDuringADelete(t, "0")
	// The fake broker never compacts its last batch, so it is made to give no record for the offsets that it lists.
	c.fake.ControlKey(int16(kmsg.Fetch), func(kmsg.Request) (kmsg.Response, error, bool) {
		c.fake.KeepControl()
		return nil, nil, true
	})
	require.ErrorContains(t, e.Start().Wait(), "deletes may have been missed")
}

func TestGoesOnWhenNoTombstoneCanHaveExpired(t *testing.T) {
	t.Parallel()
	compacted, backInTime := awayDuringADelete(t, "3600000")
	compacted.fake.Compact()
	compacted.drain(backInTime)
	require.Equal(t, rowsAfterTheDelete, backInTime.Rows(0))

	untouched, late := awayDuringADelete(t, "0")
	untouched.drain(late)
	require.Equal(t, rowsAfterTheDelete, late.Rows(0))
}
