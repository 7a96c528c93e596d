package kafkasource

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/source"
)

// Lag implements source.Gauge. It counts offsets, of which compaction and transactions leave some without a record.
func (Source) Lag(ctx context.Context, settings connector.Settings, _ string, stored json.RawMessage) (*source.Lag, error) {
	if stored == nil {
		return nil, nil
	}
	extents, err := extentsNow(ctx, settings)
	if err != nil {
		return nil, err
	}
	behind, err := offsetsBehind(stored, extents)
	return &source.Lag{Records: &behind}, err
}

// Wait implements source.Waiter.
func (Source) Wait(ctx context.Context, settings connector.Settings, _ string, state func() (source.Stored, error)) error {
	extents, err := extentsNow(ctx, settings)
	if err != nil {
		return err
	}
	for poll := time.Tick(source.WaitInterval); ; <-poll {
		stored, err := state()
		if err != nil {
			return err
		}
		if stored.State == nil {
			continue
		}
		if behind, err := offsetsBehind(stored.State, extents); err != nil || behind == 0 {
			return err
		}
	}
}

func extentsNow(ctx context.Context, settings connector.Settings) (map[int32]extent, error) {
	c, err := parseSettings(settings)
	if err != nil {
		return nil, err
	}
	client, err := kgo.NewClient(c.cluster.Options()...)
	if err != nil {
		return nil, fmt.Errorf("make a Kafka client: %w", err)
	}
	defer client.Close()
	return c.extents(ctx, client)
}

func offsetsBehind(stored json.RawMessage, extents map[int32]extent) (int64, error) {
	var s state
	if err := json.Unmarshal(stored, &s); err != nil {
		return 0, fmt.Errorf("read the saved offsets: %w", err)
	}
	return s.behind(committedEnds(extents)), nil
}
