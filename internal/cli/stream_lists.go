package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/cli/client"
)

// rootRow is a folder or a stream of the root list.
type rootRow struct {
	Kind        string `json:"kind"`
	ID          string `json:"id"`
	Name        string `json:"name"`
	Status      string `json:"status,omitempty"`
	StreamCount *int64 `json:"stream_count,omitempty"`
}

func (a *app) rootListCommand() *cobra.Command {
	rows := &table[rootRow]{
		empty:  "No folders and no streams.",
		header: []string{"KIND", "NAME", "STATUS", "STREAMS"},
		row:    func(r rootRow) []string { return []string{r.Kind, r.Name, r.Status, text(r.StreamCount)} },
	}
	return a.newCommand(command{
		use:      "root",
		help:     "List the folders, and then the streams that have none.",
		examples: []string{"sluice stream root"},
		run: func(ctx context.Context, _ []string) error {
			return rows.print(a.out, client.Pages(0, func(first int, after *string) (page []rootRow, _ client.PageInfo, err error) {
				found, err := client.ListRoot(ctx, a.api, first, after)
				for _, node := range found.StreamList.Nodes {
					switch node := node.(type) {
					case *client.ListRootStreamListStreamListConnectionNodesFolder:
						page = append(page, rootRow{Kind: "folder", ID: node.Id, Name: node.Name, StreamCount: &node.StreamCount})
					case *client.ListRootStreamListStreamListConnectionNodesStream:
						page = append(page, rootRow{Kind: "stream", ID: node.Id, Name: node.Name, Status: string(node.Status)})
					}
				}
				return page, found.StreamList.PageInfo, err
			}))
		},
	})
}

func (a *app) unmappedKeysCommand() *cobra.Command {
	type key struct {
		Name string `json:"name"`
	}
	keys := &table[key]{empty: "Every key is mapped.", header: []string{"KEY"}, row: func(k key) []string { return []string{k.Name} }}
	return a.newCommand(command{
		use:      "unmapped-keys STREAM",
		help:     "List the keys that the matching records have and the stream does not export.",
		examples: []string{"sluice stream unmapped-keys german-customers"},
		run: func(ctx context.Context, args []string) error {
			found, err := client.ListUnmappedKeys(ctx, a.api, args[0])
			stream, err := existing(found.Stream, err, "stream", args[0])
			names := mapped(stream.UnmappedKeys, func(name string) key { return key{name} })
			return keys.print(a.out, listed(names, err))
		},
	})
}
