package delivery

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector"
)

// ParkedChoice chooses parked changes by a query of their keys, by a condition on them, or by both. Args start at $2.
type ParkedChoice struct {
	Keys, Condition string
	Args            []any
}

// loggedKey is the SQL for the key in a message of noteParked.
const loggedKey = `case when starts_with(message, 'Record ') then split_part(substr(message, 8), ' was parked: ', 1)
	else split_part(split_part(message, ' The first is of record ', 2), ': ', 1) end`

// ForgetParked deletes some of a reader's parked changes. It also blanks the log's lines about the chosen keys, even if they are no longer parked.
func ForgetParked(ctx context.Context, tx pgx.Tx, id string, choice ParkedChoice) error {
	_, err := tx.Exec(ctx, fmt.Sprintf(`with chosen (key) as materialized (%s),
			gone as (delete from parked where reader_id = $1 and (key in (select key collate "C" from chosen) or %s) returning key)
		update reader_log set message = 'This line was about a record which has been erased.'
		where reader_id = $1 and severity <> 'INFO' and strpos(message, ' parked') > 0
			and %s in (select key collate "C" from chosen union select key from gone)`,
		cmp.Or(choice.Keys, "select '' where false"), cmp.Or(choice.Condition, "false"), loggedKey), append([]any{id}, choice.Args...)...)
	return fault.Wrap(err, "erase parked changes")
}

// ForgetPayloads drops the payloads of an export stream's parked events that have one of the keys, or a value with one of the texts in it.
// A retry makes such an event again.
func ForgetPayloads(ctx context.Context, tx pgx.Tx, id string, keys, texts []string) error {
	_, err := tx.Exec(ctx, `update parked set payload = null, outdated = true where reader_id = $1 and payload is not null and change <> 'Delete'
		and (key = any($2) or exists (
			select from json_array_elements_text(payload -> 'values') exported, unnest($3::text[]) erased where strpos(exported, erased) > 0))`, id, keys, texts)
	return fault.Wrap(err, "erase borrowed values from parked events")
}

// Resend gives a synchronized sink the present state of each key that its log has in (after, until], whether or not the sink
// is sending. The sink's position stays as it is. It fails with ErrInterrupted while the sink loads.
func (u *Purger) Resend(ctx context.Context, id string, after, until int64) error {
	var generation uuid.UUID
	if err := u.engine.pool.QueryRow(ctx, "select generation from reader where id = $1", id).Scan(&generation); err != nil {
		return fmt.Errorf("read sink %s: %w", id, err)
	}
	return u.engine.Borrow(ctx, id, generation, func(ctx context.Context, loan *Loan) error {
		for after < until {
			page, err := loan.w.feed.Changes(ctx, after, "", until, loan.w.maxRows)
			if err != nil {
				return err
			}
			if err := loan.w.resend(ctx, collapse(page.Items)); err != nil {
				return err
			}
			after = page.Next
		}
		return nil
	})
}

func (w *batchWorker) resend(ctx context.Context, items []Item) error {
	var head int64
	if err := w.pool.QueryRow(ctx, "select "+logHead+" from reader r where id = $1", w.ID).Scan(&head); err != nil || len(items) == 0 {
		return fault.Wrap(err, "send erased keys again")
	}
	// The key may have been written again since it was deleted, so send its present state.
	if err := w.refresh(ctx, items, head, func(*Item) bool { return true }); err != nil {
		return err
	}
	var keys, deleted []string
	for i := range items {
		if items[i].Failure != "" {
			items[i] = w.deletion(items[i].Key, head) // The old row must go, though the new one cannot be made.
		} else {
			keys = append(keys, items[i].Key)
		}
		if items[i].Change == connector.Delete {
			deleted = append(deleted, items[i].Key)
		}
	}
	if err := w.eraseFromExisting(ctx, deleted); err != nil {
		return err
	}
	if err := WriteBeside(ctx, w.target, w.destination.Spec, w.container, rowsOf(items)); err != nil {
		return err
	}
	return pgx.BeginFunc(ctx, w.pool, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, "delete from reader_sent where reader_id = $1 and key = any($2)", w.ID, deleted); err != nil {
			return fault.Wrap(err, "send erased keys again")
		}
		return ForgetParked(ctx, tx, w.ID, ParkedChoice{Keys: "select unnest($2::text[])", Args: []any{keys}})
	})
}

// eraseFromExisting takes erased keys out of a table that someone else owns. A Delete would leave their values in a row that stays.
func (w *batchWorker) eraseFromExisting(ctx context.Context, keys []string) error {
	target, ok := w.target.(connector.ExistingTarget)
	if !ok {
		return nil
	}
	for _, key := range keys {
		if err := target.Erase(ctx, w.container, connector.Erasure{Key: key}); err != nil {
			return err
		}
	}
	return nil
}

// WriteBeside writes rows without changing the container's token, so that its stream goes on undisturbed. A container that has gone is no error.
func WriteBeside(ctx context.Context, target connector.BatchTarget, spec connector.Spec, container connector.Container, rows []connector.Row) error {
	at, err := target.Inspect(ctx, container)
	if err != nil || at.Token == "" && spec.Transactional {
		return err
	}
	err = target.Write(ctx, container, connector.Batch{Fence: connector.Fence{From: at.Token, To: at.Token}, Rows: rows})
	if refused, ok := errors.AsType[*connector.RefusedError](err); ok {
		return errors.New(refused.Rows[0].Reason)
	}
	if errors.Is(err, connector.ErrLost) {
		return nil
	}
	return err
}
