package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/cli/client"
)

// statement returns the SQL that an argument gives: itself or, for -, standard input.
func (a *app) statement(argument string) (string, error) {
	if argument == "-" {
		return a.readText(argument)
	}
	return argument, nil
}

const createOutputUsage = "create the stream that it writes, with the schema that follows from the SQL, if there is none"

func (a *app) createPipelineCommand() *cobra.Command {
	var input client.CreatePipelineInput
	cmd := a.newCommand(command{
		use:      "create SQL",
		help:     "Create a pipeline, which does nothing until it is activated.\n\nSQL is one INSERT INTO … SELECT, or - for standard input.",
		examples: []string{`sluice pipeline create --name totals --create-output "insert into totals select country, sum(total) as total from orders group by country"`},
		run: func(ctx context.Context, args []string) (err error) {
			input.Sql, err = a.statement(args[0])
			if err != nil {
				return err
			}
			result, err := client.CreatePipeline(ctx, a.api, input)
			return a.pipelines().report("Created", result.CreatePipeline.Pipeline, result.CreatePipeline.Notices, err)
		},
	})
	cmd.Flags().StringVar(&input.Name, "name", "", "its name (required)")
	optionalFlag(cmd, &input.Description, "description", "what it is for")
	cmd.Flags().BoolVar(&input.CreateOutput, "create-output", false, createOutputUsage)
	require(cmd, "name")
	return cmd
}

func (a *app) updatePipelineCommand() *cobra.Command {
	var input client.UpdatePipelineInput
	cmd := a.newCommand(command{
		use:      "update PIPELINE [SQL]",
		help:     "Change a pipeline's name, description or SQL.\n\nSQL may be - for standard input. It keeps its state if the new statement can take that over.",
		examples: []string{`sluice pipeline update totals --description "By country"`, "sluice pipeline update totals -"},
		run: func(ctx context.Context, args []string) (err error) {
			input.Sql = optionalArg(args, 1)
			if input.Sql != nil {
				*input.Sql, err = a.statement(args[1])
				if err != nil {
					return err
				}
			}
			result, err := client.UpdatePipeline(ctx, a.api, args[0], input)
			return a.pipelines().report("Updated", result.UpdatePipeline.Pipeline, result.UpdatePipeline.Notices, err)
		},
	})
	optionalFlag(cmd, &input.Name, "name", "its new name")
	optionalFlag(cmd, &input.Description, "description", "what it is for")
	cmd.Flags().BoolVar(&input.CreateOutput, "create-output", false, createOutputUsage)
	a.acceptWithoutEffect(cmd.Flags(), "snapshots", "snapshots-cron", "snapshots-retention")
	cmd.Flags().Lookup("snapshots").NoOptDefVal = "true"
	return cmd
}

func (a *app) checkPipelineCommand() *cobra.Command {
	return a.newCommand(command{
		use:      "check SQL",
		help:     "Show what a statement reads and gives, or what is wrong with it.\n\nIt saves nothing. SQL may be - for standard input.",
		examples: []string{`sluice pipeline check "select country, count(*) as n from orders group by country"`},
		run: func(ctx context.Context, args []string) error {
			sql, err := a.statement(args[0])
			if err != nil {
				return err
			}
			found, err := client.CheckPipeline(ctx, a.api, sql)
			check := found.CheckPipeline
			for _, problem := range check.Problems {
				a.out.errorf("line %d, column %d: %s", problem.Line, problem.Column, problem.Message)
				err = errReported
			}
			if err != nil {
				return err
			}
			d := details{"The statement is valid."}
			d.add("inputs", joined(check.Inputs))
			d.addSet("output", text(check.Output))
			if check.Schema != nil {
				addSchema(&d, check.Schema)
			}
			return a.out.result(check, d...)
		},
	})
}

func (a *app) previewPipelineCommand() *cobra.Command {
	var p preview
	cmd := a.newCommand(command{
		use:      "preview SQL",
		help:     "Sample the result of a SELECT, without writing a stream.\n\n" + previewHelp + " SQL may be - for standard input.",
		examples: []string{`sluice pipeline preview "select * from orders where total > 100" --start-position earliest`},
		run: func(ctx context.Context, args []string) error {
			sql, err := a.statement(args[0])
			if err != nil {
				return err
			}
			return printPreview(a.out, client.SamplePipeline(ctx, a.api, sql, p.start, p.count, p.timeout), (*client.PreviewPipelineResponse).GetPipelinePreview)
		},
	})
	p.addFlags(cmd)
	return cmd
}
