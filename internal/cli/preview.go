package cli

import (
	"encoding/json"
	"iter"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/cli/client"
)

const previewHelp = `It prints one JSON record a line until it is interrupted, --count records are seen or
--timeout has passed. Their number follows on standard error.`

// preview has the flags of a preview.
type preview struct {
	start   client.StartPosition
	count   int
	timeout time.Duration
}

func (p *preview) addFlags(cmd *cobra.Command) {
	p.start = client.StartPositionLatest
	enumFlag(cmd, &p.start, client.AllStartPosition, "start-position", "where to start")
	cmd.Flags().IntVar(&p.count, "count", 30, "how many records end it")
	timeoutFlag(cmd, &p.timeout, 2*time.Minute)
}

func printPreview[T any](out *printer, responses iter.Seq2[T, error], eventOf func(*T) client.PreviewEvent) error {
	records := *out
	if records.format == formatText {
		records.format = formatJSON
	}
	var seen int64
	ending := "was stopped"
	for response, err := range responses {
		if err := unlessInterrupted(err); err != nil {
			return err
		}
		event := eventOf(&response)
		for _, record := range event.Records {
			if err := records.encode(json.RawMessage(record.Json)); err != nil {
				return err
			}
			seen++
		}
		if event.End != nil {
			ending = "ended"
			if *event.End == client.PreviewEndTimeout {
				ending = "timed out"
			}
			break
		}
	}
	out.notef("The preview %s after %s.", ending, counted(seen, "record"))
	return nil
}
