package cli

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/cli/client"
)

func (a *app) setRecordCommand() *cobra.Command {
	var input client.RecordInput
	var unset, edges []string
	cmd := a.newCommand(command{
		use: "set CODE [KEY=VALUE...]",
		help: `Create or change one record.

Values that you do not name are kept, unless --replace is given. KEY=VALUE is read as
the key's type; a new key gets the type text. KEY:=VALUE takes JSON; a new key gets
the JSON value's type.`,
		examples: []string{
			"sluice records set '/Customer#crm:42' customer.Country=Germany customer.Seats:=12 --name Köhler",
			"sluice records set '/Customer#crm:42' --unset customer.Fax --tag vip --edge '/ServedBy=/Employee#hr:3'",
		},
		run: func(ctx context.Context, args []string) (err error) {
			input.Code = args[0]
			input.Properties, err = recordProperties(args[1:], unset)
			if err != nil {
				return err
			}
			for _, edge := range edges {
				edgeType, to, ok := strings.Cut(edge, "=")
				if !ok {
					return usagef("write --edge %s as TYPE=CODE", fault.Quote(edge))
				}
				input.Edges = append(input.Edges, client.EdgeInput{Type: edgeType, To: to})
			}
			return a.writeRecord(ctx, input)
		},
	})
	flags := cmd.Flags()
	flags.StringArrayVar(&unset, "unset", nil, "remove the value of a `KEY` (repeatable)")
	optionalFlag(cmd, &input.Name, "name", "the record's name; an empty one removes it")
	flags.StringArrayVar(&input.Tags, "tag", nil, "a `TAG`; those given replace the record's (repeatable)")
	flags.StringArrayVar(&edges, "edge", nil, "add an edge from this record, as `TYPE=CODE` (repeatable)")
	flags.BoolVar(&input.Replace, "replace", false, "remove whatever is not named")
	return cmd
}

func recordProperties(assignments, unset []string) (*json.RawMessage, error) {
	values := map[string]any{}
	for _, assignment := range assignments {
		key, value, ok := strings.Cut(assignment, "=")
		key, isJSON := strings.CutSuffix(key, ":")
		switch {
		case !ok:
			return nil, usagef("write %s as KEY=VALUE", fault.Quote(assignment))
		case !isJSON:
			values[key] = value
		case json.Valid([]byte(value)):
			values[key] = json.RawMessage(value)
		default:
			return nil, usagef("the value of %s is not JSON; for text, write = in place of :=", key)
		}
	}
	for _, key := range unset {
		if values[key] != nil {
			return nil, usagef("%s is both set and unset", key)
		}
		values[key] = nil
	}
	object, err := json.Marshal(values)
	return new(json.RawMessage(object)), err
}

func (a *app) writeRecord(ctx context.Context, input client.RecordInput) error {
	written, err := client.WriteRecord(ctx, a.api, input)
	if err != nil {
		return err
	}
	result := struct {
		*client.Record
		Changed bool `json:"changed"`
	}{written.WriteRecord.Record, written.WriteRecord.Changed}
	outcome := "Unchanged"
	if result.Changed {
		outcome = "Saved"
	}
	return a.out.resultf(result, "%s record %s (version %d)", outcome, result.OriginCode, result.PersistVersion)
}

func (a *app) deleteRecordsCommand() *cobra.Command {
	return a.newCommand(command{
		use:      "delete CODE...",
		help:     "Delete records: all of them or, if one does not exist, none.",
		examples: []string{"sluice records delete '/Customer#import:2' '/Customer#import:3'"},
		run: func(ctx context.Context, args []string) error {
			result, err := client.DeleteRecords(ctx, a.api, args)
			if err != nil {
				return err
			}
			deleted := result.DeleteRecords.Deleted
			return a.out.resultf(map[string]int64{"deleted": deleted}, "Deleted %s", counted(deleted, "record"))
		},
	})
}
