package elasticsearch

import (
	"context"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector"
)

var _ connector.Eraser = (*target)(nil)

// Erase implements connector.Eraser. Other documents lose their edges when the stream sends them again.
func (t *target) Erase(ctx context.Context, container connector.Container, erasure connector.Erasure) error {
	found, err := t.lookUp(ctx, container)
	if fault.Has(err, fault.CodeConflict) {
		return nil // A data stream, so not the owner's.
	}
	for _, index := range found.all {
		alias := container.Name
		if index.staging {
			alias = stagingAlias(index.name)
		}
		if err == nil && index.ours && index.Mode == connector.Synchronized && (index.staging || index.written) {
			err = t.send(ctx, container, alias, index.name, connector.Batch{Rows: []connector.Row{erasure.Row(container)}}, nil)
		}
	}
	return err
}
