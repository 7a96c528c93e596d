package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/cli/client"
)

// neighbour is a node as it appears in another node's row.
type neighbour struct {
	Kind client.LineageKind `json:"kind"`
	ID   string             `json:"id"`
	Name string             `json:"name"`
}

func (n neighbour) String() string {
	if n.Kind == client.LineageKindRecords {
		return n.Name
	}
	return strings.ToLower(string(n.Kind)) + " " + n.Name
}

type lineageRow struct {
	client.LineageNode
	Inbound  []neighbour `json:"inbound"`
	Outbound []neighbour `json:"outbound"`
}

var lineageTable = &table[*lineageRow]{
	empty:  "Nothing flows yet.",
	header: []string{"KIND", "NAME", "STATE", "INBOUND FROM", "OUTBOUND TO"},
	row: func(r *lineageRow) []string {
		list := func(nodes []neighbour) string { return cmp.Or(joined(mapped(nodes, neighbour.String)), "-") }
		return []string{strings.ToLower(string(r.Kind)), r.Name, cmp.Or(text(r.State), "-"), list(r.Inbound), list(r.Outbound)}
	},
}

func (a *app) lineageCommand() *cobra.Command {
	return a.newCommand(command{
		use:      "lineage [NAME]",
		help:     "Show what each stream, connection, pipeline, term and target is inbound from and outbound to.\n\nWith an id or a name, it shows only what has that.",
		examples: []string{"sluice lineage", "sluice lineage orders -o json"},
		run: func(ctx context.Context, args []string) error {
			found, err := client.GetLineage(ctx, a.api)
			if err != nil {
				return err
			}
			byID := map[string]*lineageRow{}
			rows := mapped(found.Lineage.Nodes, func(node client.LineageNode) *lineageRow {
				byID[node.Id] = &lineageRow{node, []neighbour{}, []neighbour{}}
				return byID[node.Id]
			})
			for _, edge := range found.Lineage.Edges {
				if from, to := byID[edge.From], byID[edge.To]; from != nil && to != nil {
					from.Outbound = append(from.Outbound, neighbour{to.Kind, to.Id, to.Name})
					to.Inbound = append(to.Inbound, neighbour{from.Kind, from.Id, from.Name})
				}
			}
			if len(args) > 0 {
				names := mapped(rows, func(r *lineageRow) string { return r.Name })
				rows = slices.DeleteFunc(rows, func(r *lineageRow) bool { return r.Id != args[0] && r.Name != args[0] })
				if len(rows) == 0 {
					return fault.NotFound("nothing in the lineage is named %s%s", fault.Quote(args[0]), fault.Suggest(args[0], names))
				}
			}
			return lineageTable.print(a.out, listed(rows, nil))
		},
	})
}
