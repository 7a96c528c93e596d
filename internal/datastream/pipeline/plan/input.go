package plan

import (
	"fmt"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/datastream/flinksql"
	"github.com/sluice/sluice/internal/datastream/schema"
	"github.com/sluice/sluice/internal/datastream/streamlog"
)

// Input is a stream that a query reads.
type Input struct {
	Name string
	Log  *streamlog.Log
	// Visible, unless nil, names the only fields that the query sees.
	Visible []string

	// Planning sets the rest. Applied is the table of each key's last applied row, or "" if the stream is not read by key.
	Applied string
	// Whole is set if each of its records is read for itself somewhere in the query.
	Whole bool
	// Timed is set if its watermark closes windows, or releases the rows of a LAG.
	Timed bool
	delay time.Duration
	// sources counts how often the query reads it.
	sources int
}

// Supersedes reports whether a record makes the earlier ones of its key pointless.
func (in *Input) Supersedes() bool { return !in.Whole }

// Key is the SQL for the key of an entry, or null.
func (in *Input) Key() string {
	if in.Log.Schema.IsChange() || in.Applied == "" {
		return "key"
	}
	return digest(textArray(each(in.Log.Schema.PartitionKey, func(name string) string { return in.field(name, "after").Key() })))
}

// values returns all fields of the row in a column. Other columns give its entry's position and time.
func (in *Input) values(row, position, writtenAt string) []flinksql.Expr {
	return must(flinksql.Columns(in.Log.Schema, flinksql.Entry{Row: row, WrittenAt: writtenAt, Position: position, Partition: in.Log.Partition(row, position)}))
}

func (in *Input) field(name, row string) flinksql.Expr {
	return in.values(row, "position", "written_at")[slices.IndexFunc(in.Log.Schema.Fields, func(f schema.Field) bool { return f.Name == name })]
}

func (in *Input) shows(f schema.Field) bool {
	return in.Visible == nil || slices.Contains(in.Visible, f.Name)
}

func (in *Input) origin(f schema.Field) string {
	if f.Key == schema.MetadataPartition {
		return fingerprint(in.Log.ID, f.Key, in.Log.Partitions, in.Log.Schema.PartitionKey)
	}
	return fingerprint(in.Log.ID, f.Slot, f.Expression, f.Key, meaning(f.Type))
}

// watermark is the SQL for how far event time has come, given its greatest value.
func (in *Input) watermark(latest string) string {
	return "(" + latest + " - " + interval(in.delay) + ")"
}

func interval(d time.Duration) string {
	return fmt.Sprintf("interval '%d microseconds'", d.Microseconds())
}

// entries returns the batch's entries, each with the watermark that those before it
// have set. So whether a record is late does not depend on where batches end.
func (in *Input) entries(s *statement) string {
	if s.entries != "" {
		return s.entries
	}
	stored := in.Log.Entries(argAfter, argUntil) + " e"
	switch {
	case s.retry:
		stored = parkedEntry(argParked)
	case s.withdraws:
		stored = fmt.Sprintf(`(select position, now() as written_at, key, null::text[] as after from %s e where position > %s and position <= %s) e`,
			in.Log.ClearedKeys(), argAfter, argUntil)
	case s.erasure != 0:
		// These are out of their order, so they do not move the watermark.
		s.entries = fmt.Sprintf("(select *, %s as watermark from %s)", in.watermark(argLatest), in.given(s))
		return s.entries
	case in.Whole && in.Log.Schema.IsChange():
		stored = "(select * from " + stored + " where not " + in.Log.IsTombstone("e") + ") e"
	}
	if !in.Timed || s.withdraws {
		s.entries = "(select *, null::timestamp as watermark from " + stored + " order by position)"
		return s.entries
	}
	before := "greatest(" + argLatest + ", case when " + argSeen + " is null then max(event_time) over (order by position rows between unbounded preceding and 1 preceding) end)"
	s.entries = s.with("select *, %s as watermark from (select *, %s as event_time from %s offset 0) e", in.watermark(before), in.eventTime(s), stored)
	s.latest = "(select max(event_time) from " + s.entries + ")"
	return s.entries
}

// eventTime is the SQL for the time to which an entry moves the watermark, or null. It fails for a time far in the future.
// A snapshot's rows come in the order of their keys, and those that retention has left in the order of their last changes. They move nothing.
func (in *Input) eventTime(s *statement) string {
	name, present := in.Log.Schema.Watermark.Name, "written_at"
	if s.retry {
		present = "now()"
	}
	reason := fmt.Sprintf("the time in %s is more than a day in the future, and would make the records after it late", fault.Quote(name))
	return fmt.Sprintf("case when after is null then null when %[1]s > (%s at time zone 'UTC') + %s then sql_fail(%s)::timestamp when op <> 'r' then %[1]s end",
		in.field(name, "after").SQL, present, interval(MaxAhead), flinksql.Quote(reason))
}

// parkedEntry is the relation e of an entry that is stored as jsonb.
func parkedEntry(stored string) string {
	return "jsonb_to_record(" + stored + ") as e (position bigint, written_at timestamptz, op text, key text, before text[], after text[])"
}

func (in *Input) declareApplied(p *Plan) {
	if in.Applied == "" {
		in.Applied = p.table(fingerprint("applied", in.Log.ID, in.Log.Schema.KeyIdentity(), in.Log.Schema.PartitionKey),
			`key text collate "C" primary key, position bigint not null, written_at timestamptz not null, fields text[]`)
	}
}

// changes returns the batch's entries, each with the row that its key had applied before. The
// entry's own `before` will not do: it may never have been read, or have been parked or cleared.
func (in *Input) changes(s *statement) string {
	if s.changes != "" {
		return s.changes
	}
	previous := func(column string) string {
		return fmt.Sprintf("case when row_number() over history = 1 then a.%[1]s else lag(e.%[1]s) over history end as old_%[1]s", column)
	}
	// A record that was withdrawn has left its own position there.
	key, fields, isNewer := in.Key(), "after", "coalesce(a.position < e.position or a.position = e.position and a.fields is null, true)"
	if s.withdraws {
		fields = "null::text[]"
	}
	if s.erasure == Replace {
		key, isNewer = "key", "true"
	}
	s.changes = s.with(`select e.*, a.ctid as address, lead(e.position) over history is null as is_last, %s
		from (select %s as key, position, written_at, %s as fields, watermark from %s e) e
		left join lateral (select ctid, * from %s where key = e.key offset 0) a on true
		where %s window history as (partition by e.key order by e.position)`,
		list(previous("fields"), previous("position"), previous("written_at")), key, fields, in.entries(s), in.Applied, isNewer)
	// Where parked records outlast later ones of their key, a delete is remembered, so that a retry cannot undo it.
	kept := fmt.Sprintf("(fields is not null or %t)", !in.Supersedes() && s.erasure == 0)
	s.remove(in.Applied, "select address from %s where is_last and not %s and address is not null", s.changes, kept)
	s.store(`insert into %s select key, position, written_at, fields from %s where is_last and %s
		on conflict (key) do update set (position, written_at, fields) = (excluded.position, excluded.written_at, excluded.fields)`,
		in.Applied, s.changes, kept)
	return s.changes
}
