package kafka

import "github.com/sluice/sluice/internal/connector"

// batchOverhead is the least that a batch adds to its one message: its header, and the message's lengths and numbers.
const batchOverhead = 61 + 7

var _ connector.Screener = Connector{}

// Screen implements connector.Screener. It knows the target's limit on a message's size, but not the topic's.
func (Connector) Screen(settings connector.Settings, container connector.Container) func(*connector.Row) string {
	documents, limit := connector.NewDocuments(container), settings.Int(settingMaxBytes)
	return func(row *connector.Row) string {
		record := recordOf(container, documents, row)
		record.Key = messageKeys(container)(row) // One maker of keys cannot be shared between goroutines.
		size := batchOverhead + len(record.Key) + len(record.Value)
		for _, header := range record.Headers {
			size += len(header.Key) + len(header.Value)
		}
		if size > limit {
			return tooLarge(record)
		}
		return ""
	}
}
