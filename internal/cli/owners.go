package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/cli/client"
)

var ownerTable = &table[client.Owner]{
	empty:  "No owners.",
	header: []string{"ID", "NAME", "DISABLED"},
	row:    func(o client.Owner) []string { return []string{o.Id, o.Name, yesNo(o.Disabled)} },
}

// ownersCommand returns `owners` for a kind of thing, one of which is named example.
func (a *app) ownersCommand(kind client.OwnedKind, example string) *cobra.Command {
	var add, remove []string
	noun := strings.ToLower(string(kind))
	line := "sluice " + noun + " owners " + example
	cmd := a.newCommand(command{
		use:      "owners " + string(kind),
		help:     "List, add and remove a " + noun + "'s owners.\n\nOwners are added first, and then removed, one at a time. The last owner stays.",
		examples: []string{line, line + " --add analyst --remove admin"},
		run: func(ctx context.Context, args []string) error {
			for _, user := range add {
				if _, err := client.AddOwner(ctx, a.api, kind, args[0], user); err != nil {
					return err
				}
			}
			for _, user := range remove {
				if _, err := client.RemoveOwner(ctx, a.api, kind, args[0], user); err != nil {
					return err
				}
			}
			owners, err := a.owners(ctx, kind, args[0])
			return ownerTable.print(a.out, listed(owners, err))
		},
	})
	cmd.Flags().StringArrayVar(&add, "add", nil, "a `user` to make an owner; repeatable")
	cmd.Flags().StringArrayVar(&remove, "remove", nil, "a `user` to take it from; repeatable")
	return cmd
}

func (a *app) owners(ctx context.Context, kind client.OwnedKind, id string) (owners []client.Owner, err error) {
	switch kind {
	case client.OwnedKindStream:
		found, err := client.ListStreamOwners(ctx, a.api, id)
		stream, err := existing(found.Stream, err, "stream", id)
		return stream.Owners, err
	case client.OwnedKindTarget:
		found, err := client.ListTargetOwners(ctx, a.api, id)
		target, err := existing(found.Target, err, "target", id)
		return target.Owners, err
	case client.OwnedKindTerm:
		found, err := client.ListTermOwners(ctx, a.api, id)
		term, err := existing(found.Term, err, "term", id)
		return term.Owners, err
	case client.OwnedKindConnection:
		found, err := client.ListConnectionOwners(ctx, a.api, id)
		connection, err := existing(found.Connection, err, "connection", id)
		return connection.Owners, err
	case client.OwnedKindPipeline:
		found, err := client.ListPipelineOwners(ctx, a.api, id)
		pipeline, err := existing(found.Pipeline, err, "pipeline", id)
		return pipeline.Owners, err
	default:
		found, err := client.ListFolderOwners(ctx, a.api)
		for _, f := range found.Folders {
			if f.Id == id || f.Name == id && owners == nil {
				owners = f.Owners
			}
		}
		if owners == nil {
			return nil, cmp.Or(err, notFound("folder", id))
		}
		return owners, err
	}
}
