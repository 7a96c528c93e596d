package record

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/export/filter"
	"github.com/sluice/sluice/internal/records/field"
)

// The log has a clock, so that a rule about time gives the same verdict at a position for ever. Each write moves
// the clock. When nothing is written, a tick does: an entry that belongs to no record.

// Windows returns the selection's rules whose verdicts change as time passes.
func (s Selection) Windows() []filter.Window {
	if s.Filter == nil {
		return s.Conditions
	}
	return slices.Concat(s.Filter.Windows(), s.Conditions)
}

func clockAt(position string) string {
	return "(select now from record_clock clock where clock.position <= " + position + " order by clock.position desc limit 1)"
}

func (q *query) clock(at string) string {
	if q.Present {
		return "statement_timestamp()"
	}
	return clockAt(at)
}

// Tick moves the log's clock to the present. It holds up writers until tx ends.
func (s *Store) Tick(ctx context.Context, tx pgx.Tx) error {
	a, _, err := s.lockLog(ctx, tx)
	if err != nil {
		return err
	}
	a.pushMarker()
	return a.flush(ctx)
}

// TickIfDue ticks if, since the clock last moved, a stored value has entered or left one of the windows.
func (s *Store) TickIfDue(ctx context.Context, windows []filter.Window) error {
	if len(windows) == 0 {
		return nil
	}
	q := &query{}
	crossings := make([]string, len(windows))
	for i, window := range windows {
		crossings[i] = "exists (" + q.crossing(window) + ")"
	}
	var due bool
	err := s.pool.QueryRow(ctx, "select "+strings.Join(crossings, " or ")+
		" from (select now as before, statement_timestamp() as now from record_clock order by position desc limit 1) tick", q.args...).Scan(&due)
	if err != nil || !due {
		return fault.Wrap(err, "look for records whose time has come")
	}
	defer s.onWrite()
	return pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error { return s.Tick(ctx, tx) })
}

// crossing selects the versions whose value may have crossed an edge of a window between tick.before and tick.now.
// It has no other condition, so that only the index of IndexTimes can serve it.
func (q *query) crossing(window filter.Window) string {
	f := window.Field.Far()
	var selects []string
	for _, offset := range []time.Duration{window.From, window.To} {
		edge := func(now string) string {
			if f.IsKey() {
				return filter.EdgeSQL(f.Type, now, offset)
			}
			return fmt.Sprintf("%s + %d * interval '1 second'", now, offset/time.Second)
		}
		// The database's own clock can be set back.
		from, to := edge("least(tick.before, tick.now)"), edge("greatest(tick.before, tick.now)")
		crosses := fmt.Sprintf("%s between %s and %s", timeKey(f, func(name string) string { return q.args.Bind(name) }), from, to)
		if f.Type == value.Date {
			crosses += " and " + from + " <> " + to
		}
		selects = append(selects, "(select * from record_version where kind = 'p' and "+crosses+" offset 0)")
	}
	return strings.Join(selects, " union all ")
}

// timeKey is the expression by which versions are indexed for a field. A version from before a key got its type may have a long text.
func timeKey(f field.Field, quote func(string) string) string {
	switch f.Name {
	case field.CreatedDate:
		return "created_at"
	case field.ModifiedDate:
		return "written_at"
	}
	return `(rtrim(left(properties ->> ` + quote(f.Name) + `::text, 32), 'Z') collate "C")`
}

const (
	timeIndexPrefix = "record_time_"
	// timeIndexLock is "sluicet" in ASCII.
	timeIndexLock = 0x736c7569636574
)

// TimeIndexesAreDue reports whether IndexTimes has work that no server is doing.
func (s *Store) TimeIndexesAreDue(ctx context.Context, windows []filter.Window) (due bool, err error) {
	statements, err := s.timeIndexChanges(ctx, windows)
	if err != nil || len(statements) == 0 {
		return false, err
	}
	err = s.pool.QueryRow(ctx, `select not exists (select from pg_locks where locktype = 'advisory' and (classid::bigint << 32 | objid::bigint) = $1
		and database = (select oid from pg_database where datname = current_database()))`, timeIndexLock).Scan(&due)
	return due, fault.Wrap(err, "see whether times are being indexed")
}

// IndexTimes keeps an index for each field that the windows read, and drops the others. So a write pays only for the time rules
// that are in use. No writer waits for it, and no result depends on it. It does nothing while another server is at it.
func (s *Store) IndexTimes(ctx context.Context, windows []filter.Window) error {
	conn, err := pgx.ConnectConfig(ctx, s.pool.Config().ConnConfig)
	if err != nil {
		return fault.Wrap(err, "connect to index times")
	}
	defer func() { _ = conn.Close(context.WithoutCancel(ctx)) }() // Closing releases the lock.
	var locked bool
	if err := conn.QueryRow(ctx, "select pg_try_advisory_lock($1)", timeIndexLock).Scan(&locked); err != nil || !locked {
		return fault.Wrap(err, "take the turn to index times")
	}
	statements, err := s.timeIndexChanges(ctx, windows)
	if err != nil {
		return err
	}
	for _, statement := range statements {
		if _, err := conn.Exec(ctx, statement); err != nil {
			return fault.Wrap(err, "index times")
		}
	}
	return nil
}

func (s *Store) timeIndexChanges(ctx context.Context, windows []filter.Window) (statements []string, err error) {
	missing := map[string]field.Field{}
	for _, window := range windows {
		f := window.Field.Far()
		digest := sha256.Sum256([]byte(f.Name))
		missing[fmt.Sprintf("%s%x", timeIndexPrefix, digest[:8])] = f
	}
	type index struct {
		Name    string
		IsValid bool
	}
	existing, err := database.Collect(ctx, s.pool, pgx.RowToStructByPos[index], `select relname::text, indisvalid
		from pg_index join pg_class c on c.oid = indexrelid where indrelid = 'record_version'::regclass and starts_with(relname, $1)`, timeIndexPrefix)
	if err != nil {
		return nil, fault.Wrap(err, "list the indexes of times")
	}
	for _, found := range existing {
		if _, wanted := missing[found.Name]; wanted && found.IsValid {
			delete(missing, found.Name)
		} else {
			statements = append(statements, "drop index concurrently "+pgx.Identifier{found.Name}.Sanitize())
		}
	}
	for name, f := range missing {
		statements = append(statements, fmt.Sprintf("create index concurrently %s on record_version (%s) where kind = 'p' and %[2]s is not null",
			name, timeKey(f, quoteLiteral)))
	}
	return statements, nil
}

// quoteLiteral is for statements that take no parameters.
func quoteLiteral(text string) string {
	return "E'" + strings.NewReplacer(`\`, `\\`, `'`, `''`).Replace(text) + "'"
}
