package postgres

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/shared/relational"
	"github.com/sluice/sluice/internal/connector/shared/relational/existing"
)

// Existing implements connector.Matcher.
func (t *target) Existing() connector.ExistingTarget { return existing.NewTarget(&database{target: t}) }

// database implements existing.Database.
type database struct {
	*target
	// staged is the table as the last batch of a load has read it.
	staged atomic.Pointer[versionedTable]
}

func (d *database) Dialect() *existing.Dialect {
	return &existing.Dialect{
		Rules:      rules,
		Quote:      func(name string) string { return quote(name) },
		QuoteTable: func(name string) string { return quote(d.schema, name) },
		UUID:       existing.Form{Type: "uuid"},
		Text:       existing.Form{Type: typeText},
		AsText:     asText,
		Update: func(table, alias, assignments, from, where string) string {
			return fmt.Sprintf("update %s %s set %s from %s where %s", table, alias, assignments, from, where)
		},
		Delete: func(table, alias, from, where string) string {
			return fmt.Sprintf("delete from %s %s using %s where %s", table, alias, from, where)
		},
		IndexLater: func(index, ledger string) string {
			return fmt.Sprintf("create index if not exists %s on %s (id, slot)", index, ledger)
		},
		KeyFits: func(key []value.Value) bool {
			bytes := 0
			for _, v := range key {
				bytes += 8 + len(v.Text) // With the text's length, and padding.
			}
			return bytes <= maxKeyBytes
		},
		Refusal: refusal,
	}
}

func asText(expression string) string { return expression + `::text collate "C"` }

func (d *database) Open(ctx context.Context, ledger connector.Container, access existing.Access, work func(existing.Session) error) error {
	if access == existing.Creating {
		if err := d.createCheckpointTable(ctx); err != nil {
			return err
		}
	}
	return d.transact(ctx, func(tx *transaction) error {
		return work(&session{target: d.target, staged: &d.staged, tx: tx, ledger: ledger, access: access})
	})
}

// session implements existing.Session. Its transaction commits when the work returns.
type session struct {
	target *target
	staged *atomic.Pointer[versionedTable]
	tx     *transaction
	ledger connector.Container
	access existing.Access
	// seeking says that seekSettings apply, and trying that the savepoint for Undo has been set.
	seeking, trying bool
}

// seekSettings make each row of a list find its match through an index, whatever the statistics say.
// They leave the time zone and the like alone, as the owner's defaults and triggers depend on those.
const seekSettings = `select set_config('enable_hashjoin', 'off', true), set_config('enable_mergejoin', 'off', true),
	set_config('enable_seqscan', 'off', true), set_config('enable_bitmapscan', 'off', true), set_config('jit', 'off', true)`

func (s *session) Checkpoint(ctx context.Context) (*relational.Checkpoint, error) {
	t := s.target
	if s.access == existing.Reading {
		return t.peekAtCheckpoint(ctx, s.tx, s.ledger)
	}
	if s.access == existing.Creating {
		s.tx.queue(t.checkpointSQL("insert into %s (container) values ($1) on conflict do nothing"), s.ledger.Name)
	}
	return t.findCheckpoint(ctx, s.tx, s.ledger, func() {
		t.queueLock(s.tx, s.ledger)
		s.tx.queue("select pg_advisory_xact_lock(hashtextextended($1, 0))", quote(t.schema, existing.LockName(s.ledger.Name)))
	})
}

func (s *session) Notes(ctx context.Context, prefix string) (notes map[string]relational.Note, err error) {
	s.tx.queue(s.target.checkpointSQL(`select jsonb_object_agg(key, value) from %s, jsonb_each(notes)
		where starts_with(container, $1) and to_regclass(quote_ident($2) || '.' || quote_ident(key)) is not null`), prefix, s.target.schema).
		QueryRow(func(row pgx.Row) error { return row.Scan(&notes) })
	err = s.tx.flush(ctx)
	return notes, err
}

func (s *session) RequireVisible(ctx context.Context, name string) error {
	return asFault(requireAllRowsVisible(ctx, s.tx, s.target.named(name)))
}

func (s *session) Query(ctx context.Context, query existing.Statement, see func([]string)) error {
	s.prepare(query)
	return s.tx.try(ctx, func() error {
		s.queue(query).Query(func(rows pgx.Rows) error {
			var fields []string
			for rows.Next() {
				fields = fields[:0]
				for _, raw := range rows.RawValues() {
					fields = append(fields, string(raw))
				}
				see(fields)
			}
			return rows.Err()
		})
		return nil
	})
}

func (s *session) Try(ctx context.Context, statements []existing.Statement) error {
	s.prepare(statements...)
	if !s.trying {
		s.trying = true
		s.tx.queue("savepoint trials")
		s.tx.queue("set constraints all immediate") // Otherwise a deferred one would fail the commit, and name no row.
	}
	return s.tx.try(ctx, func() error {
		if err := s.run(ctx, statements); err != nil {
			return err
		}
		return s.tx.flush(ctx) // The savepoint must outlast the statements that can refuse.
	})
}

func (s *session) Undo(ctx context.Context) error {
	_, err := s.tx.exec(ctx, "rollback to trials")
	return err
}

func (s *session) Commit(ctx context.Context, ending existing.Ending) error {
	t := s.target
	if s.access == existing.Staging {
		s.tx.queue("set local synchronous_commit = off")
	}
	s.prepare(ending.Statements...)
	if err := s.run(ctx, ending.Statements); err != nil {
		return err
	}
	switch {
	case ending.Token != "":
		s.tx.queue(t.checkpointSQL("update %s set token = $2 where container = $1"), s.ledger.Name, ending.Token)
	case ending.Forget:
		s.tx.queue(t.checkpointSQL("delete from %s where container = $1"), s.ledger.Name)
	case ending.Next != nil:
		t.queueSave(s.tx, s.ledger, *ending.Next)
		if s.access == existing.Creating {
			return s.restrictLedger(ctx, ending.Next.Tables)
		}
	}
	return s.tx.flush(ctx) // The commit must wait for the statements that can refuse.
}

// restrictLedger takes back what default privileges have granted on Sluice's new tables, since those repeat the table's keys.
func (s *session) restrictLedger(ctx context.Context, names []string) error {
	var revocations []string
	s.tx.queue(`select array(select distinct format('revoke all on %s from %s', c.oid::regclass, case grantee when 0 then 'public' else grantee::regrole::text end)
		from unnest($2::text[]) name join pg_class c on c.oid = to_regclass(quote_ident($1) || '.' || quote_ident(name)), aclexplode(relacl)
		where grantee <> relowner)`, s.target.schema, names).QueryRow(func(row pgx.Row) error { return row.Scan(&revocations) })
	if err := s.tx.flush(ctx); err != nil {
		return err
	}
	for _, revocation := range revocations {
		s.tx.queue(revocation)
	}
	return nil
}

// prepare applies seekSettings before the first statement with a list.
func (s *session) prepare(statements ...existing.Statement) {
	for _, statement := range statements {
		if statement.List.Forms != nil && !s.seeking {
			s.seeking = true
			s.tx.queue(seekSettings)
		}
	}
}

// run queues statements, and sends them as far as a bulk copy makes that necessary.
func (s *session) run(ctx context.Context, statements []existing.Statement) error {
	for _, statement := range statements {
		switch {
		case statement.Into != "" && len(statement.List.Rows) >= copyThreshold:
			if err := s.copy(ctx, statement); err != nil {
				return err
			}
		case statement.Refusal != "":
			s.queue(statement).Query(func(rows pgx.Rows) error {
				if rows.Next() {
					return hiddenWrite(statement.Refusal)
				}
				return rows.Err()
			})
		default:
			s.queue(statement)
		}
	}
	return nil
}

func (s *session) copy(ctx context.Context, statement existing.Statement) error {
	if err := s.tx.flush(ctx); err != nil {
		return err
	}
	rows := &copyReader{types: make([]columnType, len(statement.List.Forms)), rows: statement.List.Rows}
	_, err := s.tx.conn.PgConn().CopyFrom(ctx, rows, "copy "+statement.Into+" from stdin")
	return err
}

// queue passes a statement's list as an array of texts for each column.
func (s *session) queue(statement existing.Statement) *pgx.QueuedQuery {
	list := statement.List
	if list.Forms == nil {
		return s.tx.queue(statement.SQL(""))
	}
	columns, args := make([]string, len(list.Forms)), make([]any, len(list.Forms))
	for i, form := range list.Forms {
		array := "$%d::text[]"
		if joined, ok := joinColumn(list.Rows, i); ok {
			array, args[i] = `string_to_array($%d, E'\x1f', E'\x1e')`, joined
		} else {
			args[i] = string(appendArray(nil, len(list.Rows), func(row int) value.Value { return list.Rows[row][i] }))
		}
		columns[i] = fmt.Sprintf("unnest("+array+")::%s as c%d", i+1, form, i)
	}
	return s.tx.queue(statement.SQL("(select "+strings.Join(columns, ", ")+")"), args...)
}

// joinColumn joins the values of a long list's column for string_to_array, which reads them thrice as fast as an array's literal.
// ok is false if the list is short, or if a value could be taken for a separator or a null.
func joinColumn(rows [][]value.Value, column int) (text string, ok bool) {
	const separator, null = '\x1f', "\x1e"
	if len(rows) < copyThreshold {
		return "", false
	}
	size := 0
	for _, row := range rows {
		size += max(len(row[column].Text), len(null)) + 1
	}
	var joined strings.Builder
	joined.Grow(size)
	for i, row := range rows {
		if i > 0 {
			joined.WriteByte(separator)
		}
		switch v := row[column]; {
		case !v.Present:
			joined.WriteString(null)
		case v.Text == null || strings.IndexByte(v.Text, separator) >= 0:
			return "", false
		default:
			joined.WriteString(v.Text)
		}
	}
	return joined.String(), true
}

// appendArray appends the literal of an array with that many elements.
func appendArray(dst []byte, length int, element func(int) value.Value) []byte {
	dst = append(dst, '{')
	for i := range length {
		if i > 0 {
			dst = append(dst, ',')
		}
		switch v := element(i); {
		case !v.Present:
			dst = append(dst, "null"...)
		case strings.Contains(v.Text, `"`) || strings.Contains(v.Text, `\`):
			dst = append(append(append(dst, '"'), arrayEscapes.Replace(v.Text)...), '"')
		default:
			dst = append(append(append(dst, '"'), v.Text...), '"')
		}
	}
	return append(dst, '}')
}

var arrayEscapes = strings.NewReplacer(`"`, `\"`, `\`, `\\`)
