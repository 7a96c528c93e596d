package cli

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/cli/client"
	"github.com/sluice/sluice/internal/records/field"
)

func (a *app) recordsCommand() *cobra.Command {
	return newGroup("records", "record", "Import, read and change golden records",
		a.importCommand(), a.listRecordsCommand(), a.getRecordCommand(), a.countRecordsCommand(), a.recordHistoryCommand(),
		a.recordStreamsCommand(), a.setRecordCommand(), a.deleteRecordsCommand(),
		a.eraseCommand(), a.erasureCommand(), a.erasuresCommand(), a.liftErasureCommand())
}

func (a *app) getRecordCommand() *cobra.Command {
	return a.newCommand(command{
		use:      "get CODE",
		help:     "Show a record, by its Id or one of its codes.",
		examples: []string{"sluice records get '/Customer#import:2'", "sluice records get '/Customer#import:2' -o json"},
		run: func(ctx context.Context, args []string) error {
			found, err := client.GetRecord(ctx, a.api, args[0])
			if found.Record == nil {
				return cmp.Or(err, notFound("record", args[0]))
			}
			return a.out.result(found.Record, recordDetails(found.Record)...)
		},
	})
}

func recordDetails(r *client.Record) details {
	d := details{r.OriginCode}
	d.add("id", r.Id)
	d.add("version", number(r.PersistVersion))
	d.addSet("name", text(r.Name))
	d.addSet("display name", text(r.DisplayName))
	d.addSet("description", text(r.Description))
	d.addSet("codes", joined(r.Codes))
	d.addSet("tags", joined(r.Tags))
	d.addSet("aliases", joined(r.Aliases))
	d.section("properties", sortedRows(r.Properties, func(v client.Value) string { return v.Text }))
	d.section("edges", mapped(r.OutgoingEdges, func(e client.Edge) [2]string {
		if len(e.Properties) > 0 {
			return [2]string{e.Type, e.To + " " + inline(e.Properties)}
		}
		return [2]string{e.Type, e.To}
	}))
	d.add("create time", text(r.CreatedDate))
	d.add("update time", timestamp(r.ModifiedDate))
	return d
}

// selection is the flags that choose records.
type selection struct {
	filter     *client.FilterInput
	search     *string
	entityType string
}

func (s *selection) addFlags(cmd *cobra.Command) {
	filterFlag(cmd, &s.filter)
	optionalFlag(cmd, &s.search, "search", "only the records with this text in their names, codes or aliases")
	cmd.Flags().StringVar(&s.entityType, "type", "", "only the records of this entity type, such as /Customer")
}

// condition joins --type to --filter.
func (s *selection) condition() *client.FilterInput {
	if s.entityType == "" {
		return s.filter
	}
	ofType := client.FilterInput{
		Field: new(field.EntityType), Op: new(client.OperatorEquals), Value: []string{"/" + strings.TrimPrefix(s.entityType, "/")},
	}
	if s.filter == nil {
		return &ofType
	}
	return &client.FilterInput{All: []client.FilterInput{*s.filter, ofType}}
}

// asWritten corrects the paths in err to match the filter as the user wrote it, without the group that condition added.
func (s *selection) asWritten(err error) error {
	for _, f := range fault.List(err) {
		if s.entityType != "" && len(f.Path) >= 3 && slices.Equal(f.Path[:3], []string{"filter", "all", "0"}) {
			f.Path = slices.Delete(f.Path, 1, 3)
		}
	}
	return err
}

var recordTable = &table[client.Record]{
	empty:  "No records.",
	header: []string{"CODE", "VERSION", "MODIFIED", "NAME"},
	row: func(r client.Record) []string {
		return []string{r.OriginCode, number(r.PersistVersion), timestamp(r.ModifiedDate), text(r.Name)}
	},
}

func (a *app) records(ctx context.Context, filter *client.FilterInput, search *string, limit int) iter.Seq2[client.Record, error] {
	return client.Pages(limit, func(first int, after *string) ([]client.Record, client.PageInfo, error) {
		found, err := client.ListRecords(ctx, a.api, filter, search, first, after)
		return found.Records.Nodes, found.Records.PageInfo, err
	})
}

func (a *app) listRecordsCommand() *cobra.Command {
	var chosen selection
	var limit int
	cmd := a.newCommand(command{
		use:  "list",
		help: "List records, least recently changed first.",
		examples: []string{
			"sluice records list --type /Customer --limit 20",
			"sluice records list --filter '{field: customer.Country, op: in, value: [Germany, Austria]}' -o json",
		},
		run: func(ctx context.Context, _ []string) error {
			return chosen.asWritten(recordTable.print(a.out, a.records(ctx, chosen.condition(), chosen.search, limit)))
		},
	})
	chosen.addFlags(cmd)
	limitFlag(cmd, &limit)
	return cmd
}

// count is the result of a command that only counts.
type count struct {
	Count int64 `json:"count"`
}

func (a *app) countRecordsCommand() *cobra.Command {
	var chosen selection
	cmd := a.newCommand(command{
		use:      "count",
		help:     "Count records.",
		examples: []string{"sluice records count --type /Customer", "sluice records count --filter '{field: customer.Email, op: not_exists}'"},
		run: func(ctx context.Context, _ []string) error {
			found, err := client.CountRecords(ctx, a.api, chosen.condition(), chosen.search)
			if err != nil {
				return chosen.asWritten(err)
			}
			return a.out.result(count{found.Records.TotalCount}, number(found.Records.TotalCount))
		},
	})
	chosen.addFlags(cmd)
	return cmd
}

func (a *app) recordHistoryCommand() *cobra.Command {
	versions := &table[client.Record]{
		empty:  "No versions.",
		header: []string{"VERSION", "MODIFIED", "NAME", "PROPERTIES"},
		row: func(r client.Record) []string {
			values := inline(r.Properties)
			if r.Deleted {
				values = "(deleted)"
			}
			return []string{number(r.PersistVersion), timestamp(r.ModifiedDate), text(r.Name), values}
		},
	}
	return versions.pagedCommand(a, command{
		use:      "history CODE",
		help:     "List a record's versions, newest first.",
		examples: []string{"sluice records history '/Customer#import:2' --limit 5"},
	}, func(ctx context.Context, args []string, first int, after *string) ([]client.Record, client.PageInfo, error) {
		found, err := client.ListRecordVersions(ctx, a.api, args[0], first, after)
		record, err := existing(found.Record, err, "record", args[0])
		return record.History.Nodes, record.History.PageInfo, err
	})
}

func (a *app) recordStreamsCommand() *cobra.Command {
	exports := &table[client.RecordExport]{
		empty:  "No streaming or paused stream has exported this record.",
		header: []string{"STREAM", "CHANGE", "VERSION", "EXPORTED"},
		row: func(e client.RecordExport) []string {
			return []string{string(e.Stream), text(e.ChangeType), number(e.PersistVersion), text(e.ExportedAt)}
		},
	}
	return a.newCommand(command{
		use:      "streams CODE",
		help:     "List the streams that have exported a record, and when they last did.",
		examples: []string{"sluice records streams '/Customer#import:2'"},
		run: func(ctx context.Context, args []string) error {
			found, err := client.ListRecordExports(ctx, a.api, args[0])
			record, err := existing(found.Record, err, "record", args[0])
			return exports.print(a.out, listed(record.Streams, err))
		},
	})
}
