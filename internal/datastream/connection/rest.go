package connection

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/source"
	"github.com/sluice/sluice/internal/datastream/streamlog"
	"github.com/sluice/sluice/internal/delivery"
)

// The limits of a posted batch.
const (
	MaxBodyBytes      = 16 << 20
	MaxEvents         = 100_000
	MaxIdempotencyKey = 255
	// receiptTime is how long an idempotency key is remembered.
	receiptTime = 7 * 24 * time.Hour
	// maxRowErrors is how many records a refusal names.
	maxRowErrors = 20
)

// REST is the source that is sent its records over HTTP.
type REST struct{}

// Spec implements source.Kind.
func (REST) Spec() connector.Spec {
	return connector.Spec{
		Name: "rest", Title: "REST", Description: "Takes batches of JSON records over HTTP, and answers once they are stored.",
		Internal: true,
		Settings: []connector.Setting{
			{
				Name: "parse_error_policy", Title: "Records that do not fit", Kind: connector.KindChoice, Choices: []string{"fail", "ignore"}, Default: "fail",
				Help: "fail refuses the whole batch; ignore stores the other records, and counts and logs these.",
			},
			{
				Name: "api_key", Title: "API key", Kind: connector.KindText, Secret: true, Advanced: true,
				Help: "Its base64 is a bearer token that can post to this connection, and do nothing else.",
			},
			{Name: "format", Title: "Format", Kind: connector.KindChoice, Choices: []string{"json"}, Default: "json", Advanced: true, Help: "The records' format."},
		},
	}
}

// Locate implements source.Kind.
func (REST) Locate(_ connector.Settings, bindings []source.Binding) (string, error) {
	if len(bindings) != 1 || bindings[0].Resource != nil {
		return "", fault.At(fault.Invalid("a rest connection fills one stream, and maps it to nothing"), "stream_mappings")
	}
	return "", nil
}

// EventsPath returns where a rest source takes events, or nil for another connection.
func (c *Connection) EventsPath() *string {
	if c.Connector.role() != delivery.RoleReceiver {
		return nil
	}
	return new("/v1alpha2/connections/" + c.ID + "/events")
}

// Receiver is a rest source that a caller may post to.
type Receiver struct {
	service *Service
	id      string
	log     *streamlog.Log
	ignores bool
}

// Receiver returns a rest source to a caller who may change it.
func (s *Service) Receiver(ctx context.Context, reference string) (*Receiver, error) {
	if err := access.Require(ctx, access.Streams, access.Consulted); err != nil {
		return nil, err
	}
	return s.receiver(ctx, reference, func(c *Connection, _ connector.Settings) error {
		return access.RequireChange(ctx, s.pool, c.Resource())
	})
}

// ReceiverByKey returns a rest source to a caller who has its API key. Anyone
// else gets access.ErrUnauthenticated, and does not learn whether it exists.
func (s *Service) ReceiverByKey(ctx context.Context, reference, token string) (*Receiver, error) {
	r, err := s.receiver(ctx, reference, func(_ *Connection, settings connector.Settings) error {
		key := base64.StdEncoding.EncodeToString([]byte(settings["api_key"]))
		if key == "" || subtle.ConstantTimeCompare([]byte(key), []byte(token)) == 0 {
			return access.ErrUnauthenticated
		}
		return nil
	})
	if fault.List(err) != nil {
		return nil, access.ErrUnauthenticated
	}
	return r, err
}

func (s *Service) receiver(ctx context.Context, reference string, allow func(*Connection, connector.Settings) error) (*Receiver, error) {
	c, err := s.lookup(ctx, s.pool, reference)
	if err != nil {
		return nil, err
	}
	if c.EventsPath() == nil {
		return nil, fault.Invalid("connection %q has the %s connector, and only a rest source takes events", c.Name, c.Connector.Name)
	}
	settings, err := s.resolve(ctx, s.pool, c)
	if err != nil {
		return nil, err
	}
	if err := allow(c, settings); err != nil {
		return nil, err
	}
	log, err := streamlog.Get(ctx, s.pool, c.Streams[0].Stream)
	return &Receiver{service: s, id: c.ID, log: log, ignores: settings["parse_error_policy"] == "ignore"}, err
}

// Receipt says what became of a batch.
type Receipt struct {
	Count   int `json:"count"`
	Ignored int `json:"ignored,omitempty"`
}

// Post stores a batch, and returns once it is durable. A batch with the idempotency key of
// an earlier one is not stored again. The path of a record's fault is "events", its index and its field.
func (r *Receiver) Post(ctx context.Context, body []byte, idempotencyKey string) (Receipt, error) {
	if len(idempotencyKey) > MaxIdempotencyKey || value.CheckText(idempotencyKey) != nil {
		return Receipt{}, fault.Invalid("an idempotency key is text of at most %d bytes", MaxIdempotencyKey)
	}
	for {
		receipt, err := r.post(ctx, body, idempotencyKey)
		if !errors.Is(err, streamlog.ErrRedefined) {
			return receipt, err
		}
		r.log, err = streamlog.Get(ctx, r.service.pool, r.log.ID)
		if err != nil {
			return Receipt{}, err
		}
	}
}

func (r *Receiver) post(ctx context.Context, body []byte, idempotencyKey string) (Receipt, error) {
	batch, err := readEvents(r.log, body, r.ignores)
	if err != nil {
		return Receipt{}, err
	}
	receipt := Receipt{Count: batch.count, Ignored: batch.ignored}
	err = r.service.engine.Receive(ctx, r.id, func(tx pgx.Tx) (result delivery.Result, err error) {
		if idempotencyKey != "" {
			if repeated, err := r.remember(ctx, tx, idempotencyKey, body, &receipt); err != nil || repeated {
				return result, err
			}
		}
		writer, err := r.log.Lock(ctx, tx)
		if err != nil {
			return result, err
		}
		began := writer.Head()
		err = batch.write(ctx, writer)
		result.Counts = delivery.Counts{
			Ingested: int64(receipt.Count + receipt.Ignored), Processed: int64(receipt.Count), Exported: writer.Head() - began, Exceptions: int64(receipt.Ignored),
		}
		if batch.ignored > 0 {
			result.Warning = fmt.Sprintf("%d of a batch's records did not fit and were ignored. The first: %v", batch.ignored, batch.rowErrors[0])
		}
		return result, err
	})
	return receipt, err
}

// remember stores the receipt under its key or, if the batch has come before, reads its first receipt.
func (r *Receiver) remember(ctx context.Context, tx pgx.Tx, key string, body []byte, receipt *Receipt) (repeated bool, err error) {
	hash := sha256.Sum256(body)
	var same bool
	// The connection's reader is locked, so no other batch of it is on its way.
	err = tx.QueryRow(ctx, `with added as (insert into receipt values ($1, $2, $3, $4, $5) on conflict do nothing)
		select body_hash = $3, stored, ignored from receipt where connection_id = $1 and key = $2`,
		r.id, key, hash[:], receipt.Count, receipt.Ignored).Scan(&same, &receipt.Count, &receipt.Ignored)
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		return false, nil
	case err == nil && !same:
		return true, fault.Conflict("the idempotency key %s has been used for another body; give each batch its own", fault.Quote(key))
	}
	return true, err
}

// Prune forgets old idempotency keys.
func (s *Service) Prune(ctx context.Context) error {
	_, err := s.pool.Exec(ctx, "delete from receipt where received_at < now() - $1::interval", receiptTime)
	return err
}
