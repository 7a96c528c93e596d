package kafka_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/connectortest"
	"github.com/sluice/sluice/internal/connector/sink/kafka"
)

func TestNoRequestIsLargerThanEventHubsTakes(t *testing.T) {
	t.Parallel()
	const eventHubsLimit = 1_046_528
	c, source := newFake(t, kfake.NumBrokers(1), kfake.DefaultNumPartitions(8)), connectortest.NewSource(newName(), connector.Synchronized)
	target := c.connect(nil)
	require.NoError(t, begin(t, target, source))
	sizes := make(chan int, 1000)
	c.fake.ControlKey(int16(kmsg.Produce), func(request kmsg.Request) (kmsg.Response, error, bool) {
		sizes <- len(kmsg.NewRequestFormatter(kmsg.FormatterClientID("sluice")).AppendRequest(nil, request, 1))
		return nil, nil, false
	})

	names := append(slices.Repeat([]string{strings.Repeat("a", 50_000)}, 100), strings.Repeat("a", 999_000))
	require.NoError(t, target.Write(t.Context(), source.Container(), source.Named(names...)))
	require.Len(t, c.consume(source.Container().Name), len(names))
	require.NotEmpty(t, sizes)
	for len(sizes) > 0 {
		require.LessOrEqual(t, <-sizes, eventHubsLimit)
	}
}

func TestScreensTheRowsThatAWriteRefuses(t *testing.T) {
	t.Parallel()
	c, source := newFake(t), connectortest.NewSource(newName(), connector.EventLog)
	settings := connector.Settings{"max_message_bytes": "2000"}
	target := c.connect(settings)
	require.NoError(t, begin(t, target, source))
	batch := source.Named("small", strings.Repeat("a", 1300), strings.Repeat("a", 1600), strings.Repeat("a", 5000))
	refusals := connectortest.Refusals(t, target.Write(t.Context(), source.Container(), batch))
	require.Len(t, refusals, 2)
	screen := kafka.Connector{}.Screen(settings, source.Container())
	for i := range batch.Rows {
		require.Equal(t, refusals[i], screen(&batch.Rows[i]))
	}
}
