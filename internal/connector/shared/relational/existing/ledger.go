package existing

import (
	"fmt"
	"hash/fnv"
	"slices"
	"strconv"

	"github.com/google/uuid"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
)

// state says how a ledger's entry stands with its record. States are stored.
type state int

const (
	// active entries have their record's values in their rows.
	active state = iota
	// waiting entries had no row when their record was sent, and none was inserted.
	waiting
	// spared entries have been left by their record. Their rows stay for now, because a parked record wants the key.
	spared
	// gone entries have been left, and their rows have stayed. They are kept so that an erasure finds those rows.
	gone
)

// urgency orders the recalled records. It is stored with a claim.
type urgency int

const (
	// blocked records are not recalled. Their updates were refused, perhaps because other rows have the unique values that they want.
	blocked urgency = iota - 1
	notRecalled
	recalled
	// unsent records were not in the last load. They come first, as their rows may have unique values that others need.
	unsent
)

// ledgerColumns are the columns of a ledger before its key:
//
//   - id is the record's Id, or is made from a key that is no UUID. Only then is that key in record.
//   - slot tells apart the entries of one record.
//   - load_mark is that of the last load that sent the record with this key.
//   - inserted_as is null for a row that Sluice found. For one that it inserted, it has the row's stamp.
const ledgerColumns = "id, slot, record, state, load_mark, inserted_as"

// idOf returns a ledger's id and record for a row's key.
func idOf(key string) (id string, record value.Value) {
	if value.IsCanonical(value.UUID, key) {
		return key, value.Value{}
	}
	return uuid.NewSHA1(uuid.Nil, []byte(key)).String(), value.Of(key)
}

// markOf returns the load_mark of a load, or liveMark for a live write.
// A difference load counts as live writes, since the records that it does not send are still in the stream.
func markOf(load connector.Load) string {
	if load.ID == "" || load.Difference != nil {
		return liveMark
	}
	return positiveHash(load.ID)
}

// No load has these marks.
const (
	liveMark    = "0"
	previewMark = "-1"
)

func (s *site) keyDefinitions(nullability string) string {
	return join(s.key, ", ", func(i int, column *Column) string { return fmt.Sprintf("k%d %s %s", i, column.Form, nullability) })
}

// createLedger leaves the index on id to indexIDs if the ledger is for a first load.
func (s *site) createLedger(name string, forFirstLoad bool) []Statement {
	keys := "primary key (id, slot), unique (%s)"
	if forFirstLoad && s.IndexLater != nil {
		keys = "primary key (%s)"
	}
	return []Statement{
		plain("drop table if exists %s", name),
		plain(`create table %s (id %s not null, slot bigint not null, record %s null, state int not null, load_mark bigint not null, inserted_as %[3]s null,
  %s, %s)`, name, s.UUID, s.Text, s.keyDefinitions("not null"), fmt.Sprintf(keys, s.eachKey("k%d", ", "))),
	}
}

func (s *site) createClaims() []Statement {
	name := ClaimsOf(s.ledger.Name)
	return []Statement{
		plain("drop table if exists %s", s.claimsName()),
		plain("create table %s (id %s not null primary key, record %s null, urgency int not null, %s)", s.claimsName(), s.UUID, s.Text, s.keyDefinitions("null")),
		plain("create index %s on %s (%s)", s.Quote(name+"_key"), s.claimsName(), s.eachKey("k%d", ", ")),
		plain("create index %s on %s (urgency)", s.Quote(name+"_urgency"), s.claimsName()),
	}
}

// prepareLedger returns the statements that make the ledger fit the table and the container. It keeps all that is still true.
// isNew says that nothing is.
func (s *site) prepareLedger() (statements []Statement, isNew bool) {
	if s.note == nil {
		return s.createLedger(s.ledgerName(), true), true
	}
	former, sameTypes := s.keyOf(s.note)
	if former == nil {
		return s.createLedger(s.ledgerName(), true), true
	}
	if s.table.isReplaced(s.note) {
		statements = append(statements, plain("update %s set inserted_as = null", s.ledgerName()))
	}
	if !sameTypes || !slices.Equal(former, s.key) {
		return append(statements, s.rekeyLedger(former, sameTypes)...), false
	}
	return append(statements, s.indexIDs()...), false
}

// rekeyLedger gives each entry the value that its row has for the new key.
func (s *site) rekeyLedger(former []*Column, sameTypes bool) []Statement {
	matches := s.matches("l", former)
	if !sameTypes {
		matches = join(former, " and ", func(i int, column *Column) string {
			return s.AsText(s.held(column)) + " = " + s.AsText(fmt.Sprint("l.k", i))
		})
	}
	scratch, columns := s.QuoteTable(s.ledger.Name+"_next"), ledgerColumns+", "+s.eachKey("k%d", ", ")
	fill := plain("insert into %s (%s)\nselect l.id, l.slot, l.record, l.state, l.load_mark, %s, %s\nfrom %s l join %s e on %s where %s",
		scratch, columns, s.nextStamp(former), join(s.key, ", ", func(_ int, column *Column) string { return s.held(column) }),
		s.ledgerName(), s.tableName(), matches, s.hasKey())
	return slices.Concat(s.createLedger(scratch, false), []Statement{fill}, s.createLedger(s.ledgerName(), false), []Statement{
		plain("insert into %s (%[2]s) select %[2]s from %s", s.ledgerName(), columns, scratch),
		plain("drop table %s", scratch),
	})
}

// recallUnsent recalls the records that have an entry which a load has not marked. Most have left the stream or have another key.
// But the ledger cannot tell those from a record that the engine has parked, whose row must stay.
func (s *site) recallUnsent(load connector.Load) Statement {
	return plain(`insert into %[1]s (id, record, urgency)
select l.id, max(l.record), %[3]d from %[2]s l
where l.state <> %[4]d and l.load_mark <> %[5]s and not exists (select 1 from %[1]s c where c.id = l.id)
group by l.id`, s.claimsName(), s.ledgerName(), unsent, gone, markOf(load))
}

// recallFound recalls the waiting records whose rows exist now.
func (s *site) recallFound() Statement {
	return plain(`insert into %[1]s (id, record, urgency, %[3]s)
select l.id, l.record, %[4]d, %[5]s from %[2]s l
where l.state = %[6]d and exists (select 1 from %[7]s e where %[8]s) and not exists (select 1 from %[1]s c where c.id = l.id)`,
		s.claimsName(), s.ledgerName(), s.eachKey("k%d", ", "), recalled, s.eachKey("l.k%d", ", "), waiting, s.tableName(), s.matches("l", s.key))
}

// ledgerOrEmpty returns table expressions for the ledger and the claims. They have no rows if the ledger is not one of the present key.
func (s *site) ledgerOrEmpty() (ledger, claims string) {
	if slices.Equal(s.ledgerKey(), s.key) {
		return s.ledgerName(), s.claimsName()
	}
	empty := fmt.Sprintf("(select cast(null as %s) as id, 0 as slot, 0 as state, 0 as load_mark, '' as inserted_as, %s from %s e where 1 = 0)",
		s.UUID, join(s.key, ", ", func(i int, column *Column) string { return fmt.Sprintf("%s as k%d", s.held(column), i) }), s.tableName())
	return empty, empty
}

// slotOf returns the slot of a new entry. A write gives a record at most one, so the write's token keeps a record's slots apart.
// The key is added for a write that leaves the token as it is.
func slotOf(token string, key []value.Value) value.Value {
	for _, v := range key {
		token += " " + v.Text
	}
	return value.Of(positiveHash(token))
}

// positiveHash returns the text of a bigint above zero.
func positiveHash(text string) string {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(text)) // A hash never fails.
	return strconv.FormatUint(hash.Sum64()>>1|1, 10)
}

// isListedEntry joins the ledger to a list that begins as an entryList does.
const isListedEntry = "l.id = b.c0 and l.slot = b.c1"

// entryList returns an empty list of the ledger's entries.
func (s *site) entryList() List { return List{Forms: []Form{s.UUID, bigintForm}} }

func (l *List) addEntries(spots []*spot) {
	for _, at := range spots {
		l.add(value.Of(at.entry.id), value.Of(at.entry.slot))
	}
}
