package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/cli/client"
)

// operation is what `query -X` does to each thing that it finds.
type operation string

const (
	operationActivate   operation = "ACTIVATE"
	operationDeactivate operation = "DEACTIVATE"
	operationDelete     operation = "DELETE"
)

var (
	operations    = []operation{operationActivate, operationDeactivate, operationDelete}
	operatedTable = &table[applied]{empty: "Nothing matches.", header: appliedTable.header, row: appliedTable.row}
)

// operate stops at the first refusal, and returns what it has done until then.
func (a *app) operate(ctx context.Context, op operation, found []definition) (results []applied, err error) {
	byKind := map[operation]map[string]func(id string) error{
		operationActivate: {
			"connection": func(id string) error {
				return fault.ErrorOf(client.ActivateConnection(ctx, a.api, id, nil, false, false))
			},
			"pipeline": func(id string) error {
				return fault.ErrorOf(client.ActivatePipeline(ctx, a.api, id, nil, false, false))
			},
		},
		operationDeactivate: {
			"connection": func(id string) error { return fault.ErrorOf(client.DeactivateConnection(ctx, a.api, id)) },
			"pipeline":   func(id string) error { return fault.ErrorOf(client.DeactivatePipeline(ctx, a.api, id)) },
		},
		operationDelete: {
			"connection": func(id string) error { return fault.ErrorOf(client.DeleteConnection(ctx, a.api, id, false)) },
			"pipeline":   func(id string) error { return fault.ErrorOf(client.DeletePipeline(ctx, a.api, id, false)) },
			"stream":     func(id string) error { return fault.ErrorOf(client.DeleteStream(ctx, a.api, id, false)) },
			"term":       func(id string) error { return fault.ErrorOf(client.DeleteTerm(ctx, a.api, id)) },
			"target":     func(id string) error { return fault.ErrorOf(client.DeleteTarget(ctx, a.api, id)) },
			"secret":     func(id string) error { return fault.ErrorOf(client.DeleteSecret(ctx, a.api, id)) },
		},
	}[op]
	// The server lists a thing before those that depend on it.
	for _, d := range slices.Backward(found) {
		if act := byKind[d.Kind]; act != nil {
			if err := act(d.Metadata.ID); err != nil {
				return results, fault.About(err, "%s %q", d.Kind, d.Metadata.Name)
			}
			results = append(results, applied{Kind: d.Kind, Name: d.Metadata.Name, ID: d.Metadata.ID, Result: strings.ToLower(string(op)) + "d"})
		}
	}
	return results, nil
}
