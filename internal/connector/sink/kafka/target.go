package kafka

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/shared/progress"
)

type target struct {
	config
	client   atomic.Pointer[kgo.Client]
	progress progress.Memo
	// working says that the last write reached the brokers.
	working atomic.Bool
}

var _ connector.BatchTarget = (*target)(nil)

func (t *target) Close() { t.client.Load().Close() }

// renewClient replaces the client after a topic was deleted, because a client refuses a topic that it knew under another id.
// Other streams' writes in flight fail, and are repeated.
//
// Purging only that topic from the client is unsafe. It would restart the sequence numbers under the same producer id, and a
// broker that still had the topic would drop new records as duplicates.
func (t *target) renewClient() error {
	client, err := kgo.NewClient(t.options...)
	if err != nil {
		return fmt.Errorf("make a Kafka client: %w", err)
	}
	if old := t.client.Swap(client); old != nil {
		old.Close()
	}
	return nil
}

// Check uses a new connection, because an open one keeps working after its password has changed.
func (t *target) Check(ctx context.Context) error {
	client, err := kgo.NewClient(t.options...)
	if err != nil {
		return fmt.Errorf("make a Kafka client: %w", err)
	}
	defer client.Close()
	return t.cluster.Ping(ctx, client)
}

// A topic is never emptied or removed, so it needs no owner and has nothing to swap.

func (*target) Inspect(context.Context, connector.Container) (connector.Checkpoint, error) {
	return connector.Checkpoint{}, nil
}

func (*target) Publish(context.Context, connector.Container, connector.Load, connector.Fence) error {
	return nil
}

func (*target) Drop(context.Context, connector.Container) error { return nil }

func (t *target) Begin(ctx context.Context, container connector.Container, load connector.Load, _ connector.Fence) error {
	return t.cluster.WithoutPassword(t.ensureTopic(ctx, container, load))
}

func (t *target) Stage(ctx context.Context, container connector.Container, load connector.Load, batch connector.Batch) error {
	return t.send(ctx, container, load.ID, batch.Rows)
}

func (t *target) Write(ctx context.Context, container connector.Container, batch connector.Batch) error {
	return t.send(ctx, container, "", batch.Rows)
}
