package kafka_test

import (
	"context"
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/connectortest"
	"github.com/sluice/sluice/internal/testing/pgtest"
)

func TestARecordThatIsTooLargeTakesNoOtherWithIt(t *testing.T) {
	t.Parallel()
	c, source := anyCluster(t), connectortest.NewSource(newName(), connector.EventLog)
	c.create(source.Container().Name, "max.message.bytes", "20000")
	target := c.connect(nil)
	require.NoError(t, begin(t, target, source))

	// The topic refuses the one and the client the other. Together, the small ones are over the topic's limit too.
	batch := source.Numbered(500)
	batch.Rows[3] = source.Row(connector.Update, "3", map[string]string{"name": strings.Repeat("a", 30_000)})
	batch.Rows[400] = source.Row(connector.Update, "400", map[string]string{"name": strings.Repeat("a", 2<<20)})
	refusals := connectortest.Refusals(t, target.Write(t.Context(), source.Container(), batch))
	require.ElementsMatch(t, []int{3, 400}, slices.Collect(maps.Keys(refusals)))
	require.Contains(t, refusals[3], "max.message.bytes")

	var want, got []string
	for i, row := range batch.Rows {
		if refusals[i] == "" {
			want = append(want, row.Key)
		}
	}
	for _, record := range c.consume(source.Container().Name) {
		got = append(got, string(record.Key))
	}
	require.ElementsMatch(t, want, got)
}

func TestTakesALargeRecordWhereBothLimitsAllowIt(t *testing.T) {
	t.Parallel()
	c, source := anyCluster(t), connectortest.NewSource(newName(), connector.EventLog)
	c.create(source.Container().Name, "max.message.bytes", "3000000")
	target, large := c.connect(connector.Settings{"max_message_bytes": "3000000", "compression": "zstd"}), strings.Repeat("a", 2<<20)
	require.NoError(t, begin(t, target, source))
	require.NoError(t, target.Write(t.Context(), source.Container(), source.Named(large)))
	require.Equal(t, large, c.records(source.Container())[0].Values["name"])
	require.EqualValues(t, 4, c.consume(source.Container().Name)[0].Attrs.CompressionType())
}

func TestReturnsAtItsDeadlineAndThenSendsOnlyTheRest(t *testing.T) {
	t.Parallel()
	c, source := newFake(t, kfake.NumBrokers(1), kfake.DefaultNumPartitions(1)), connectortest.NewSource(newName(), connector.EventLog)
	target := c.connect(connector.Settings{"max_message_bytes": "4000"})
	require.NoError(t, begin(t, target, source))

	ctx, deadline := context.WithCancel(t.Context())
	var requests, acks atomic.Int32
	c.fake.ControlKey(int16(kmsg.Produce), func(request kmsg.Request) (kmsg.Response, error, bool) {
		acks.Store(int32(request.(*kmsg.ProduceRequest).Acks))
		// The client sends its first request alone, so that one has been answered.
		if requests.Add(1) > 1 && ctx.Err() == nil {
			deadline()
			return nil, context.Canceled, true
		}
		return nil, nil, false
	})
	batch := source.Numbered(100)
	require.ErrorIs(t, target.Write(ctx, source.Container(), batch), context.Canceled)
	held := c.consume(source.Container().Name)
	require.NotEmpty(t, held)
	require.Less(t, len(held), 100)

	require.NoError(t, target.Write(t.Context(), source.Container(), batch))
	held = c.consume(source.Container().Name)
	require.Len(t, held, 100)
	require.GreaterOrEqual(t, held[0].ProducerID, int64(0), "the producer is idempotent")
	require.EqualValues(t, -1, acks.Load(), "it waits for all replicas")
}

func TestReturnsAtItsDeadlineFromASilentBroker(t *testing.T) {
	t.Parallel()
	c, source := newFake(t), connectortest.NewSource(newName(), connector.EventLog)
	target := c.connect(nil)
	require.NoError(t, begin(t, target, source))
	ctx, deadline := context.WithCancel(t.Context())
	c.fake.ControlKey(int16(kmsg.Produce), func(kmsg.Request) (kmsg.Response, error, bool) {
		c.fake.KeepControl()
		deadline()
		return nil, nil, true
	})
	require.ErrorIs(t, target.Write(ctx, source.Container(), source.Named("a")), context.Canceled)
}

func TestLoadsAnewIntoATopicThatWasMadeAgain(t *testing.T) {
	t.Parallel()
	c, source := anyCluster(t), connectortest.NewSource(newName(), connector.Synchronized)
	target, container := c.connect(nil), source.Container()
	require.NoError(t, begin(t, target, source))
	require.NoError(t, target.Write(t.Context(), container, source.Named("a")))
	c.remove(container.Name)
	c.create(container.Name, "cleanup.policy", "compact")
	require.ErrorIs(t, target.Write(t.Context(), container, source.Named("b")), connector.ErrLost)
	require.NoError(t, begin(t, target, source))
	require.NoError(t, target.Write(t.Context(), container, source.Named("c")))
	require.Len(t, c.consume(container.Name), 1)
}

// kcat is built on librdkafka, and shares no code with the client here.
func TestKcatReadsKeysHeadersAndTombstonesFromThePartitionsThatItWouldChoose(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("kcat"); err != nil {
		pgtest.Missing(t, "kcat is not installed")
	}
	c := namedCluster(t)
	if c == nil {
		fake, err := kfake.NewCluster()
		require.NoError(t, err)
		t.Cleanup(fake.Close)
		c = &cluster{t: t, settings: connector.Settings{"brokers": fake.ListenAddrs()[0]}}
	}
	kcat := func(input string, arguments ...string) []string {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		command := exec.CommandContext(ctx, "kcat", append(arguments, "-q", "-b", c.settings["brokers"], "-X", "fetch.wait.max.ms=20")...)
		command.Stdin = strings.NewReader(input)
		output, err := command.CombinedOutput()
		require.NoError(t, err, "%s", output)
		return strings.Split(strings.TrimSpace(string(output)), "\n")
	}
	target := c.connect(connector.Settings{"partitions": "7"})
	events, mirror := connectortest.NewSource(newName(), connector.EventLog), connectortest.NewSource(newName(), connector.Synchronized)
	require.NoError(t, begin(t, target, events))
	require.NoError(t, begin(t, target, mirror))

	batch, documents := events.Numbered(20), connector.NewDocuments(events.Container())
	batch.Rows[0] = events.Row(connector.Delete, "0", nil)
	require.NoError(t, target.Write(t.Context(), events.Container(), batch))
	var want []string
	var keyed strings.Builder
	for _, row := range batch.Rows {
		want = append(want, fmt.Sprintf("%s ChangeType=%s,EventId=%s %s", row.Key, row.Change, row.EventID, documents.Append(nil, &row)))
		keyed.WriteString(row.Key + ":any\n")
	}
	require.ElementsMatch(t, want, kcat("", "-C", "-e", "-t", events.Container().Name, "-f", `%k %h %s\n`))

	gone := mirror.Row(connector.Delete, "0", nil)
	require.NoError(t, target.Write(t.Context(), mirror.Container(), connector.Batch{Rows: []connector.Row{gone}}))
	require.Equal(t, []string{gone.Key + " ChangeType=Delete -1"}, kcat("", "-C", "-e", "-t", mirror.Container().Name, "-f", `%k %h %S\n`))

	ours := kcat("", "-C", "-e", "-t", events.Container().Name, "-f", `%k %p\n`)
	kcat(keyed.String(), "-P", "-K", ":", "-t", events.Container().Name, "-X", "partitioner=murmur2_random")
	require.ElementsMatch(t, slices.Concat(ours, ours), kcat("", "-C", "-e", "-t", events.Container().Name, "-f", `%k %p\n`))
}
