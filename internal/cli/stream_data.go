package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/cli/client"
)

// The settings that dataStreamDetails leaves out, so that a plain stream looks as it does in Decodable.
const (
	usualRetention  = 7 * day
	usualPartitions = 2
)

func dataStreamDetails(s *client.Stream) details {
	d := details{s.Name}
	d.add("id", s.Id)
	d.add("description", s.Description)
	d.addSet("folder", text(s.Folder))
	addSchema(&d, s.Schema)
	if retention := time.Duration(*s.RetentionSeconds) * time.Second; retention%day != 0 {
		d.add("retention", retention.String())
	} else if retention != usualRetention {
		d.add("retention", counted(int64(retention/day), "day"))
	}
	if *s.Partitions != usualPartitions {
		d.add("partitions", text(s.Partitions))
	}
	d.add("create time", timestamp(s.CreatedAt))
	d.add("update time", timestamp(s.UpdatedAt))
	return d
}

func (a *app) previewStreamCommand() *cobra.Command {
	var p preview
	cmd := a.newCommand(command{
		use:      "preview STREAM",
		help:     "Sample the records of an append or change stream.\n\n" + previewHelp + " Computed fields show null.",
		examples: []string{"sluice stream preview orders", "sluice stream preview orders --start-position earliest --count 1"},
		run: func(ctx context.Context, args []string) error {
			return printPreview(a.out, client.SampleStream(ctx, a.api, args[0], p.start, p.count, p.timeout), (*client.PreviewStreamResponse).GetStreamPreview)
		},
	})
	p.addFlags(cmd)
	return cmd
}

func (a *app) cloneStreamCommand() *cobra.Command {
	var name *string
	cmd := a.newCommand(command{
		use:      "clone STREAM",
		help:     "Copy the definition of an append or change stream.\n\nThe copy has no records, connections or pipelines.",
		examples: []string{"sluice stream clone orders --name orders2"},
		run: func(ctx context.Context, args []string) error {
			cloned, err := client.CloneStream(ctx, a.api, args[0], name)
			return a.out.created("stream", cloned.CloneStream.Stream, err)
		},
	})
	optionalFlag(cmd, &name, "name", "the copy's name (default STREAM_clone)")
	return cmd
}

func (a *app) clearStreamCommand() *cobra.Command {
	var confirmed bool
	cmd := a.newCommand(command{
		use:      "clear STREAM",
		help:     "Drop all records of an append or change stream.\n\nIts readers keep what they have, and go on with new records. Later deletes still reach them.",
		examples: []string{"sluice stream clear orders"},
		run: func(ctx context.Context, args []string) error {
			cleared, err := client.ClearStream(ctx, a.api, args[0], confirmed)
			if err != nil {
				return err
			}
			return a.out.resultf(cleared.ClearStream.Stream, "Cleared stream %q", cleared.ClearStream.Stream.Id)
		},
	})
	confirmFlag(cmd, &confirmed)
	return cmd
}
