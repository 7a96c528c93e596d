package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/cli/client"
)

func (a *app) pipelines() flows[client.Pipeline, *client.Pipeline] {
	return flows[client.Pipeline, *client.Pipeline]{
		app: a, kind: client.FlowKindPipeline, example: "totals", describe: describePipeline,
		header:  []string{"INPUTS", "OUTPUT"},
		columns: func(p *client.Pipeline) []string { return []string{joined(p.Inputs), text(p.Output)} },
		page: func(ctx context.Context, first int, after *string) ([]client.Pipeline, client.PageInfo, error) {
			found, err := client.ListPipelines(ctx, a.api, first, after)
			return found.Pipelines.Nodes, found.Pipelines.PageInfo, err
		},
		get: func(ctx context.Context, id string) (*client.Pipeline, error) {
			found, err := client.GetPipeline(ctx, a.api, id)
			return found.Pipeline, err
		},
		log: func(ctx context.Context, id string, where *client.LogWhere, first int, after *string) (client.LogPage, error) {
			found, err := client.ListPipelineLog(ctx, a.api, id, where, first, after)
			pipeline, err := existing(found.Pipeline, err, "pipeline", id)
			return pipeline.Log, err
		},
		parked: func(ctx context.Context, id string, first int, after *string) (client.ParkedPage, error) {
			found, err := client.ListPipelineParked(ctx, a.api, id, first, after)
			pipeline, err := existing(found.Pipeline, err, "pipeline", id)
			return pipeline.ParkedRecords, err
		},
		deactivate: func(ctx context.Context, id string) (*client.Pipeline, error) {
			result, err := client.DeactivatePipeline(ctx, a.api, id)
			return result.DeactivatePipeline.Pipeline, err
		},
		await: func(ctx context.Context, id string, timeoutSeconds float64, strict bool) (*client.Pipeline, error) {
			result, err := client.AwaitPipeline(ctx, a.api, id, timeoutSeconds, strict)
			return result.AwaitPipeline.Pipeline, err
		},
		remove: func(ctx context.Context, id string, force bool) (client.Deletion, error) {
			result, err := client.DeletePipeline(ctx, a.api, id, force)
			return result.DeletePipeline, err
		},
	}
}

func (a *app) pipelineCommand() *cobra.Command {
	return a.pipelines().group("pl", "Run SQL between append and change streams",
		a.createPipelineCommand(), a.activatePipelineCommand(), a.previewPipelineCommand(),
		a.updatePipelineCommand(), a.checkPipelineCommand(), a.snapshotCommand())
}

func describePipeline(_ context.Context, d *details, p *client.Pipeline) (any, error) {
	d.add("inputs", joined(p.Inputs))
	d.add("output", text(p.Output))
	lines := strings.Split(strings.NewReplacer("\r", "", "\t", "    ").Replace(strings.TrimSpace(p.Sql)), "\n")
	d.section("sql", mapped(lines, func(line string) [2]string { return [2]string{line} }))
	if p.LateRows > 0 {
		d.add("late rows", number(p.LateRows))
	}
	return p, nil
}

func (a *app) activatePipelineCommand() *cobra.Command {
	var starts []client.StartPositionInput
	var everywhere client.StartPosition
	var force, confirmed bool
	f := a.pipelines()
	cmd := f.verb("activate", `Activate a pipeline.

The first time it starts at the start positions, earliest by default.
Later it resumes from its position.`, func(ctx context.Context, id string) error {
		if everywhere != "" {
			p, err := f.get(ctx, id)
			if p == nil {
				return cmp.Or(err, notFound("pipeline", id))
			}
			// The positions for named streams come later in the list, so they take precedence.
			starts = append(mapped(p.Inputs, func(input client.Name) client.StartPositionInput {
				return client.StartPositionInput{Stream: string(input), Position: everywhere}
			}), starts...)
		}
		result, err := client.ActivatePipeline(ctx, a.api, id, starts, force, confirmed)
		return f.report("Activated", result.ActivatePipeline.Pipeline, result.ActivatePipeline.Notices, err)
	})
	cmd.Example += " --start-position orders=latest --force"
	cmd.Flags().Var(parsedValue{"string", func(text string) error {
		split := strings.LastIndex(text, "=")
		position, err := client.ParseEnum(text[split+1:], client.AllStartPosition)
		if split < 0 {
			everywhere = position
		} else {
			starts = append(starts, client.StartPositionInput{Stream: text[:split], Position: position})
		}
		return err
	}}, "start-position", "earliest or latest, for every input or as `STREAM=POSITION` (repeatable)")
	cmd.Flags().BoolVar(&force, "force", false, "discard its positions, its state and its parked records")
	confirmFlag(cmd, &confirmed)
	a.acceptWithoutEffect(cmd.Flags(), "task-count", "task-size", "tasks")
	return cmd
}

func (a *app) snapshotCommand() *cobra.Command {
	f := a.pipelines()
	create := f.verb("create", "Do nothing: a pipeline's state is stored with each batch.", func(ctx context.Context, id string) error {
		if p, err := f.get(ctx, id); p == nil {
			return cmp.Or(err, notFound("pipeline", id))
		}
		a.out.notef("Note: no snapshot is made. A pipeline's state is stored with each batch, and is in every backup of the database.")
		return nil
	})
	a.acceptWithoutEffect(create.Flags(), "retention")
	group := newGroup("snapshot", "snapshots", "Accept what scripts ask of Decodable", create)
	group.Hidden = true
	return group
}
