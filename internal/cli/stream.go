package cli

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/cli/client"
)

func (a *app) streamCommand() *cobra.Command {
	group := newGroup("stream", "streams", "Define, control and inspect streams",
		a.listStreamsCommand(), a.rootListCommand(), a.unmappedKeysCommand(),
		a.getStreamCommand(), a.createStreamCommand(), a.updateStreamCommand(), a.deleteStreamCommand(),
		a.duplicateStreamCommand(), a.waitCommand(), a.previewConditionCommand(), a.dataCommand(), a.logCommand(), a.watchCommand(),
		a.ownersCommand(client.OwnedKindStream, "german-customers"),
		a.actionsCommand(), a.runActionCommand(), a.runExportCommand(), a.runsCommand(),
		a.previewStreamCommand(), a.cloneStreamCommand(), a.clearStreamCommand())
	group.AddCommand(a.explainCommand(), a.streamHistoryCommand(), a.streamDiffCommand(), a.restoreStreamCommand())
	group.AddCommand(a.controlCommands()...)
	group.AddCommand(a.verifyCommand(), a.verificationsCommand(), a.verificationCommand(), a.scheduleVerificationCommand())
	group.AddCommand(a.parkedCommands(a.streamParking())...)
	return group
}

var streamTable = &table[client.Stream]{
	empty:  "No streams.",
	header: []string{"ID", "NAME", "TYPE", "STATUS", "FOLDER", "TARGET", "BACKLOG", "EXPORTED", "PARKED", "INDICATORS"},
	row: func(s client.Stream) []string {
		target := ""
		if s.Export != nil {
			target = string(s.Export.Target)
		}
		return []string{
			s.Id, s.Name, string(s.Type), string(s.Status), cmp.Or(text(s.Folder), "-"), cmp.Or(target, "-"),
			number(s.Backlog), number(s.Exported), number(s.Failed), joined(s.Indicators),
		}
	},
}

func (a *app) listStreamsCommand() *cobra.Command {
	var where client.StreamWhere
	var descending bool
	sort := client.StreamSortName
	cmd := streamTable.pagedCommand(a, command{
		use:      "list",
		help:     "List streams.",
		examples: []string{"sluice stream list", "sluice stream list --status paused,stopped --folder Sales --sort updated-at --descending"},
	}, func(ctx context.Context, _ []string, first int, after *string) ([]client.Stream, client.PageInfo, error) {
		found, err := client.ListStreams(ctx, a.api, &where, sort, descending, first, after)
		return found.Streams.Nodes, found.Streams.PageInfo, err
	})
	optionalFlag(cmd, &where.Search, "search", "only streams with this text in their name or description")
	enumsFlag(cmd, &where.Statuses, client.AllStreamStatus, "status", "only these statuses")
	enumsFlag(cmd, &where.Types, client.AllStreamType, "type", "only these types")
	optionalFlag(cmd, &where.Target, "target", "only streams that send to this target")
	optionalFlag(cmd, &where.Owner, "owner", "only streams with this owner")
	folderFlag(a, cmd, &where.Folder, "only streams in this folder")
	enumFlag(cmd, &sort, client.AllStreamSort, "sort", "the order")
	cmd.Flags().BoolVar(&descending, "descending", false, "reverse the order")
	completeFlag(cmd, "target", a.completeNames("TARGET"))
	return cmd
}

func folderFlag[S ~string](a *app, cmd *cobra.Command, folder **S, usage string) {
	optionalFlag(cmd, folder, "folder", usage)
	completeFlag(cmd, "folder", a.completeNames("FOLDER"))
}

func (a *app) getStream(ctx context.Context, id string) (*client.Stream, error) {
	found, err := client.GetStream(ctx, a.api, id)
	if found.Stream == nil {
		return nil, cmp.Or(err, notFound("stream", id))
	}
	return found.Stream, err
}

func (a *app) getStreamCommand() *cobra.Command {
	return a.newCommand(command{
		use:      "get STREAM",
		help:     "Show a stream's definition, status and counts.",
		examples: []string{"sluice stream get german-customers", "sluice stream get german-customers -o json"},
		run: func(ctx context.Context, args []string) error {
			stream, err := a.getStream(ctx, args[0])
			if err != nil {
				return err
			}
			return a.out.result(stream, streamDetails(stream)...)
		},
	})
}

func streamDetails(s *client.Stream) details {
	if s.Schema != nil {
		return dataStreamDetails(s)
	}
	d := details{s.Name}
	d.add("id", s.Id)
	d.add("description", s.Description)
	d.add("type", string(s.Type))
	d.addSet("folder", text(s.Folder))
	d.add("status", string(s.Status))
	d.addSet("status reason", text(s.StatusReason))
	d.addSet("indicators", joined(s.Indicators))
	d.addSet("not exporting", text(s.NotExportingReason))
	d.addSet("incomplete", whyIncomplete(s))
	d.add("backlog", number(s.Backlog))
	d.add("exported", number(s.Exported))
	d.add("parked", number(s.Failed))
	if s.LagSeconds > 0 {
		d.add("lag", time.Duration(s.LagSeconds*float64(time.Second)).Round(time.Millisecond).String())
	}
	if s.Load != nil {
		d.add("load", fmt.Sprintf("%d of %d", s.Load.Done, s.Load.Total))
	}
	d.addSet("next run", text(s.NextRunAt))
	addVerification(&d, s)
	if s.Filter != nil {
		d.add("filter", inline(s.Filter))
	}
	var actions [][2]string
	for i, action := range s.Actions {
		actions = append(actions, [2]string{strconv.Itoa(i) + "  " + inline(action)})
	}
	d.section("actions", actions)
	if s.Export != nil {
		addExport(&d, s.Export)
	}
	d.add("create time", timestamp(s.CreatedAt))
	d.add("update time", timestamp(s.UpdatedAt))
	return d
}

func addExport(d *details, e *client.Export) {
	d.add("target", string(e.Target))
	d.add("name in target", e.Name)
	d.add("mode", string(e.Mode))
	d.addSet("edges", joined(e.Edges))
	d.addSet("omitted", joined(e.Omit))
	var mappings [][2]string
	for i, m := range e.Mappings {
		column := m.Name
		if m.Type != nil {
			column += " " + *m.Type
		}
		mappings = append(mappings, [2]string{strconv.Itoa(i) + "  " + m.Source, column})
	}
	d.section("mappings", mappings)
}
