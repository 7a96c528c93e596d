package exportstream

import (
	"context"
	"encoding/json"

	"github.com/sluice/sluice/internal/connector/target"
	"github.com/sluice/sluice/internal/delivery"
	"github.com/sluice/sluice/internal/export/transform"
)

// Planner tells the delivery engine what streams' definitions mean. It implements delivery.Planner.
type Planner struct {
	Compiler transform.Compiler
	Targets  *target.Service
	// Importing reports whether any server is storing an import.
	Importing func(context.Context) (bool, error)
}

// Feed implements delivery.Planner.
func (p Planner) Feed(stored json.RawMessage) (delivery.Feed, error) {
	var definition transform.Definition
	if err := json.Unmarshal(stored, &definition); err != nil {
		return nil, err
	}
	return p.Compiler.Feed(definition)
}

// Open implements delivery.Planner.
func (p Planner) Open(ctx context.Context, targetID string) (delivery.Destination, error) {
	return p.Targets.Open(ctx, targetID)
}

// Settled implements delivery.Planner.
func (p Planner) Settled(ctx context.Context) (bool, error) {
	importing, err := p.Importing(ctx)
	return !importing, err
}
