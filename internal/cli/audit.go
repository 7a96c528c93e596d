package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/cli/client"
)

var auditTable = &table[client.AuditEntry]{
	empty:  "No audit entries.",
	header: []string{"TIME", "USER", "ACTION", "KIND", "NAME", "CHANGED"},
	row: func(e client.AuditEntry) []string {
		return []string{timestamp(e.At), e.UserName, e.Action, string(e.Kind), e.ResourceName, cmp.Or(joined(changedMembers(e)), "-")}
	},
}

// changedMembers names what differs between an entry's before and after, if it has both.
func changedMembers(e client.AuditEntry) []string {
	var before, after map[string]json.RawMessage
	if e.Before == nil || e.After == nil || json.Unmarshal(*e.Before, &before) != nil || json.Unmarshal(*e.After, &after) != nil {
		return nil
	}
	all := maps.Clone(before)
	maps.Copy(all, after)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(name string) bool { return bytes.Equal(before[name], after[name]) })
}

func (a *app) auditCommand() *cobra.Command {
	var where client.AuditWhere
	var stream, target *string
	cmd := auditTable.pagedCommand(a, command{
		use: "audit",
		help: `List who changed what, newest first.

The whole log needs the Administration claim. With --stream or --target, it is
enough to be able to read that one. -o json shows each change's before and after.`,
		examples: []string{"sluice audit --limit 20", "sluice audit --kind token --user analyst --from 24h", "sluice audit --stream german-customers -o json"},
	}, func(ctx context.Context, _ []string, first int, after *string) ([]client.AuditEntry, client.PageInfo, error) {
		switch {
		case stream != nil:
			found, err := client.ListStreamAudit(ctx, a.api, *stream, first, after)
			subject, err := existing(found.Stream, err, "stream", *stream)
			return subject.AuditLog.Nodes, subject.AuditLog.PageInfo, err
		case target != nil:
			found, err := client.ListTargetAudit(ctx, a.api, *target, first, after)
			subject, err := existing(found.Target, err, "target", *target)
			return subject.AuditLog.Nodes, subject.AuditLog.PageInfo, err
		}
		found, err := client.ListAudit(ctx, a.api, &where, first, after)
		return found.AuditLog.Nodes, found.AuditLog.PageInfo, err
	})
	optionalFlag(cmd, &stream, "stream", "only this stream's entries")
	optionalFlag(cmd, &target, "target", "only this target's entries")
	optionalEnumFlag(cmd, &where.Kind, client.AllAuditKind, "kind", "only things of this kind")
	optionalFlag(cmd, &where.Resource, "resource", "only the thing with this id, or that has ever had this name")
	optionalFlag(cmd, &where.User, "user", "only this user's changes")
	timeFlag(cmd, &where.From, "from", "only changes at or after this day, instant or time ago; UTC unless a zone is given")
	timeFlag(cmd, &where.To, "to", "only changes before this day, instant or time ago")
	for _, filter := range []string{"kind", "resource", "user", "from", "to"} {
		cmd.MarkFlagsMutuallyExclusive("stream", "target", filter)
	}
	return cmd
}
