package kafka

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/shared/progress"
)

func (t *target) send(ctx context.Context, container connector.Container, loadID string, rows []connector.Row) error {
	// The producer retries without an error until the deadline. A metadata request reports the cause at once.
	if !t.working.Load() {
		if _, err := t.exists(ctx, container.Name); err != nil {
			return t.cluster.WithoutPassword(err)
		}
	}
	return t.progress.Send(container.Owner, container.Name+"/"+loadID, rows, func(batch *progress.Batch) error {
		// A broker refuses a whole batch for one bad record, so bisect to find the records that fail alone.
		refused, err := connector.Bisect(len(rows), func(from, to int) (string, error) {
			return t.produce(ctx, container, batch, batch.Pending(from, to))
		})
		for _, refusal := range refused {
			batch.Refuse(refusal.Index, refusal.Reason)
		}
		t.working.Store(err == nil)
		return t.explain(ctx, container.Name, err)
	})
}

// produce sends the rows. It returns a reason if the broker refused some of them for their size or content.
func (t *target) produce(ctx context.Context, container connector.Container, batch *progress.Batch, rows []int) (reason string, err error) {
	documents, keyOf := connector.NewDocuments(container), messageKeys(container)
	records := make([]*kgo.Record, len(rows))
	rowOf := make(map[*kgo.Record]int, len(rows))
	for i, row := range rows {
		records[i] = recordOf(container, documents, &batch.Rows[row])
		records[i].Key = keyOf(&batch.Rows[row])
		rowOf[records[i]] = row
	}
	// The results come in the order of the brokers' answers.
	for _, result := range t.client.Load().ProduceSync(ctx, records...) {
		switch {
		case result.Err == nil:
			batch.Land(rowOf[result.Record])
		case errors.Is(result.Err, kerr.MessageTooLarge), errors.Is(result.Err, kerr.RecordListTooLarge):
			reason = tooLarge(result.Record)
		case errors.Is(result.Err, kerr.InvalidRecord):
			reason = "the broker refused the message: " + result.Err.Error()
		case err == nil:
			err = result.Err
		}
	}
	return reason, err
}

func tooLarge(record *kgo.Record) string {
	return fmt.Sprintf("the message has %d bytes, too many for the target's %s or the topic's max.message.bytes; export less, or raise both",
		len(record.Key)+len(record.Value), settingMaxBytes)
}

func recordOf(container connector.Container, documents *connector.Documents, row *connector.Row) *kgo.Record {
	record := &kgo.Record{
		Topic:   container.Name,
		Headers: []kgo.RecordHeader{{Key: connector.ColumnChangeType, Value: []byte(row.Change)}},
	}
	if container.Mode == connector.EventLog {
		record.Headers = append(record.Headers, kgo.RecordHeader{Key: connector.ColumnEventID, Value: []byte(row.EventID)})
	} else if row.Change == connector.Delete {
		return record // A tombstone.
	}
	record.Value = documents.Append(make([]byte, 0, 512), row)
	return record
}

func (t *target) explain(ctx context.Context, topic string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, kerr.TopicAuthorizationFailed):
		return mayNotWrite(topic)
	case errors.Is(err, kerr.UnknownTopicID): // It was deleted, and perhaps created again.
		return errors.Join(connector.ErrLost, t.renewClient())
	case errors.Is(err, kerr.UnknownTopicOrPartition):
		// A broker that has just restarted gives this error too. A new load is expensive, so confirm that the topic is gone.
		if exists, err := t.exists(ctx, topic); err == nil && !exists {
			return errors.Join(connector.ErrLost, t.renewClient())
		}
	}
	return fmt.Errorf("produce to topic %q: %w", topic, t.cluster.WithoutPassword(err))
}
