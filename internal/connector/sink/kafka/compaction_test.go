package kafka_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/connectortest"
)

func TestAnEventLogRefusesTheCompactedTopicOfItsFormerMode(t *testing.T) {
	t.Parallel()
	target, name := anyCluster(t).connect(nil), newName()
	mirror := connectortest.NewSource(name, connector.Synchronized)
	require.NoError(t, begin(t, target, mirror))
	connectortest.RequireFault(t, begin(t, target, connectortest.NewSource(name, connector.EventLog)), "name", "is compacted")
	require.NoError(t, begin(t, target, mirror))
}
