package cli

import (
	"bytes"
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/cli/client"
)

func (a *app) previewConditionCommand() *cobra.Command {
	var filter *client.FilterInput
	var limit int
	cmd := a.newCommand(command{
		use: "preview-condition [STREAM]",
		help: `List the records that a stream's filter, or an unsaved one, selects.

Their count follows on standard error.`,
		examples: []string{
			"sluice stream preview-condition german-customers --limit 10",
			"sluice stream preview-condition --filter '{field: customer.Company, op: exists}'",
		},
		run: func(ctx context.Context, args []string) error {
			if (filter == nil) == (len(args) == 0) {
				return usagef("give either a stream or --filter")
			}
			if filter == nil {
				stream, err := a.getStream(ctx, args[0])
				if err == nil && stream.Filter != nil {
					filter, err = client.NewFilterInput(stream.Filter.Node)
				}
				if err != nil {
					return err
				}
			}
			if err := recordTable.print(a.out, a.records(ctx, filter, nil, limit)); err != nil {
				return err
			}
			found, err := client.CountRecords(ctx, a.api, filter, nil)
			if err == nil {
				a.out.notef("The filter selects %s.", counted(found.Records.TotalCount, "record"))
			}
			return err
		},
	})
	filterFlag(cmd, &filter)
	limitFlag(cmd, &limit)
	return cmd
}

// dataRow is a row as it would be sent.
type dataRow struct {
	columns []client.Column
	values  []*string
}

// MarshalJSON writes an object with the columns in their order.
func (r dataRow) MarshalJSON() ([]byte, error) {
	members := make([][]byte, len(r.values))
	for i, column := range r.columns {
		var value *client.Value
		if r.values[i] != nil {
			value = &client.Value{Type: column.Type, Text: *r.values[i]}
		}
		object, err := encodeJSON(map[string]*client.Value{column.Name: value})
		if err != nil {
			return nil, err
		}
		members[i] = object[len("{") : len(object)-len("}\n")]
	}
	return []byte("{" + string(bytes.Join(members, []byte(","))) + "}"), nil
}

func (a *app) dataCommand() *cobra.Command {
	rows := &table[dataRow]{empty: "No rows.", row: func(r dataRow) []string { return mapped(r.values, text) }}
	return rows.pagedCommand(a, command{
		use: "data STREAM",
		help: `List a stream's rows as they would be sent now.

A record whose row cannot be made, and would be parked, gives a warning.`,
		examples: []string{"sluice stream data german-customers --limit 10", "sluice stream data german-customers -o json"},
	}, func(ctx context.Context, args []string, first int, after *string) ([]dataRow, client.PageInfo, error) {
		found, err := client.ListStreamData(ctx, a.api, args[0], first, after)
		if found.Stream == nil {
			return nil, client.PageInfo{}, cmp.Or(err, notFound("stream", args[0]))
		}
		data := found.Stream.Data
		rows.header = mapped(data.Columns, func(c client.Column) string { return c.Name })
		var page []dataRow
		for _, row := range data.Nodes {
			if row.Error != nil {
				a.out.warnf("record %s would be parked: %s", row.RecordId, *row.Error)
				continue
			}
			page = append(page, dataRow{data.Columns, row.Values})
		}
		return page, data.PageInfo, err
	})
}

var logTable = &table[client.LogLine]{
	empty:  "No log lines.",
	header: []string{"TIME", "SEVERITY", "AREA", "MESSAGE"},
	row: func(l client.LogLine) []string {
		return []string{timestamp(l.At), string(l.Severity), string(l.Area), l.Message}
	},
}

func (a *app) logCommand() *cobra.Command {
	var where client.LogWhere
	var follow bool
	var limit int
	cmd := a.newCommand(command{
		use:  "log STREAM",
		help: "List a stream's exported records, errors and health changes, newest first.",
		examples: []string{
			"sluice stream log german-customers --limit 20",
			"sluice stream log german-customers --severity warning,error --from 2h",
			"sluice stream log german-customers --area health-check --from 2026-12-01 --to 2026-12-08",
			"sluice stream log german-customers --follow",
		},
		run: func(ctx context.Context, args []string) error {
			if follow {
				return a.followLog(ctx, args[0], &where, cmp.Or(limit, followedLines))
			}
			return logTable.print(a.out, client.Pages(limit, func(first int, after *string) ([]client.LogLine, client.PageInfo, error) {
				found, err := client.ListLog(ctx, a.api, args[0], &where, first, after)
				stream, err := existing(found.Stream, err, "stream", args[0])
				return stream.Log.Nodes, stream.Log.PageInfo, err
			}))
		},
	})
	logFlags(cmd, &where)
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "list the last 10 lines, or --limit, oldest first, and then new ones until interrupted")
	limitFlag(cmd, &limit)
	return cmd
}

func logFlags(cmd *cobra.Command, where *client.LogWhere) {
	enumsFlag(cmd, &where.Severities, client.AllLogSeverity, "severity", "only these severities")
	enumsFlag(cmd, &where.Areas, client.AllLogArea, "area", "only these areas")
	timeFlag(cmd, &where.From, "from", "only lines at or after this day, instant or time ago; UTC unless a zone is given")
	timeFlag(cmd, &where.To, "to", "only lines before this day, instant or time ago")
}
