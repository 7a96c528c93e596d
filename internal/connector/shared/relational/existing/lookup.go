package existing

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
)

// batch is some rows with all that the table, the ledger and the claims say about them.
type batch struct {
	*site
	records []record
	// ids has the id of each record. It is set by lookUpAll.
	ids map[string]bool
	// mark is the load's, liveMark or previewMark.
	mark string
}

// record is one row of a batch.
type record struct {
	id string
	// text is the row's Key, unless that is id.
	text value.Value
	// values are as the database is to read them. They are nil for a Delete.
	values []value.Value
	// refusal says why the row cannot be written, or is "".
	refusal string
	// key is nil for a Delete, and for a key that the table cannot hold. wants is the spot of that key.
	key   []value.Value
	wants *spot
	// holds has the spots of its entries in the ledger. It is empty during a load, as a later batch may bring
	// a record that takes over a row which this one has left.
	holds []*spot
	// hasClaim says that it has been refused or recalled. claims is the spot of the key that it wanted then, if any.
	hasClaim bool
	claims   *spot
}

// spot is one key. Keys that the database takes for equal have the same spot.
type spot struct {
	hasRow bool
	// entry is nil if the ledger has none with this key.
	entry *entry
	// wanted counts the batch's records that have this key now.
	wanted int
	// claims counts the claims on the key, and batchClaims those of the batch's records.
	claims, batchClaims int
}

// entry is a row of the ledger.
type entry struct {
	id, slot, mark string
	state          state
	// own says that Sluice inserted the row, and hasClaim that the entry's record has a claim.
	own, hasClaim bool
}

// How a key concerns a record, in the result of lookupSQL.
const (
	keyWanted = iota
	keyHeld
	keyClaimed
	nothingClaimed
)

func (s *site) newBatch(rows []connector.Row, mark string) *batch {
	b := &batch{site: s, records: make([]record, len(rows)), mark: mark}
	for i := range rows {
		s.convert(&rows[i], &b.records[i])
	}
	return b
}

// keyList has the index and the key of each record.
func (b *batch) keyList() List {
	list := List{Forms: append([]Form{intForm}, formsOf(b.key)...), Rows: make([][]value.Value, len(b.records))}
	for i := range b.records {
		row := make([]value.Value, len(list.Forms))
		row[0] = number(i)
		copy(row[1:], b.records[i].key)
		list.Rows[i] = row
	}
	return list
}

// lookUp returns the batch of some rows that are not part of a load.
func (s *site) lookUp(ctx context.Context, rows []connector.Row, mark string) (*batch, error) {
	if err := s.requireIndexedIDs(ctx); err != nil {
		return nil, err
	}
	b := s.newBatch(rows, mark)
	return b, b.lookUpAll(ctx)
}

// lookUpAll reads all that bears on the records. Those that share a key get a refusal.
func (b *batch) lookUpAll(ctx context.Context) error {
	b.ids = make(map[string]bool, len(b.records))
	list := b.keyList()
	list.Forms = slices.Insert(list.Forms, 1, b.UUID)
	for i := range b.records {
		id := b.records[i].id
		b.ids[id], list.Rows[i] = true, slices.Insert(list.Rows[i], 1, value.Of(id))
	}
	spots := make(map[int]*spot, len(b.records))
	err := b.session.Query(ctx, Statement{List: list, SQL: b.lookupSQL}, func(fields []string) { b.see(fields, spots) })
	if err != nil {
		return fmt.Errorf("look up the keys: %w", err)
	}
	b.refuseClashes()
	return nil
}

// convert fills in what a row says of a record. One that does not fit the table gets a refusal.
func (s *site) convert(row *connector.Row, r *record) {
	r.id, r.text = idOf(row.Key)
	if row.Change == connector.Delete {
		return
	}
	r.values = make([]value.Value, len(row.Values))
	for i, v := range row.Values {
		column := s.columns[i]
		switch {
		case v.Present:
			r.values[i].Text, r.values[i].Present = column.Convert(s.container.Columns[i].Type, v.Text)
			if !r.values[i].Present {
				r.refusal = cmp.Or(r.refusal, fmt.Sprintf("the value of column %q does not fit in %s as it is", column.Name, column.Form.Type))
			}
		case slices.Contains(s.keyAt, i):
			r.refusal = fmt.Sprintf("the record has no value for %q, by which it finds its row", column.Name)
		case column.NotNull:
			r.refusal = cmp.Or(r.refusal, fmt.Sprintf("column %q needs a value", column.Name))
		}
	}
	key := make([]value.Value, len(s.keyAt))
	for i, at := range s.keyAt {
		key[i] = r.values[at]
	}
	switch {
	case slices.ContainsFunc(key, func(v value.Value) bool { return !v.Present }):
	case !s.KeyFits(key):
		r.refusal = "the record's key is too long for an index"
	default:
		r.key = key
	}
}

// lookupSQL selects a row for each key that a listed record wants, holds or claims. Equal keys get the same number.
// The claims on a key are counted only once, as there may be very many. Most often there are none, and then no record's is looked for.
func (b *batch) lookupSQL(list string) string {
	ledger, claims := b.ledgerOrEmpty()
	key := b.eachKey("k%d", ", ")
	concerned := fmt.Sprintf(`select %d as kind, b.c0 as n, %s from listed b where b.c2 is not null
    union all select case when c.k0 is null then %d else %d end, b.c0, %s from listed b join %s c on c.id = b.c1 where exists (select 1 from %[6]s o)`,
		keyWanted, b.listedKey(2), nothingClaimed, keyClaimed, b.eachKey("c.k%d", ", "), claims)
	if b.mark == liveMark || b.mark == previewMark { // No record leaves a row during a load.
		concerned += fmt.Sprintf("\n    union all select %d, b.c0, %s from listed b join %s l on l.id = b.c1 where l.state <> %d",
			keyHeld, b.eachKey("l.k%d", ", "), ledger, gone)
	}
	return fmt.Sprintf(`with listed as (select * from %[13]s b)
select r.kind, r.n, r.spot, %[1]s,
  case when r.nth = r.spot then (select count(*) from %s c where %s) else 0 end,
  %s, l.slot, l.load_mark, l.state, %s, %s
from (select kind, n, %[7]s, rank() over (order by %[7]s) as spot, row_number() over (order by %[7]s) as nth from (
    %[8]s) concerned) r
left join %[9]s e on %[10]s
left join %[11]s l on %[12]s
left join %[2]s o on o.id = l.id`,
		flag(b.hasKey()), claims, b.eachKey("c.k%[1]d = r.k%[1]d", " and "), idText("l.id"), flag(b.isOwn()), flag("o.id is not null"),
		key, concerned, b.tableName(), b.matches("r", b.key), ledger, b.eachKey("l.k%[1]d = r.k%[1]d", " and "), list)
}

// The columns of lookupSQL's result.
const (
	fieldKind = iota
	fieldRecord
	fieldSpot
	fieldHasRow
	fieldClaims
	fieldID
	fieldSlot
	fieldMark
	fieldState
	fieldOwn
	fieldHasClaim
)

// see takes in a row of lookupSQL's result.
func (b *batch) see(fields []string, spots map[int]*spot) {
	r, spotNumber := &b.records[parseNumber(fields[fieldRecord])], parseNumber(fields[fieldSpot])
	at := spots[spotNumber]
	if at == nil {
		at = &spot{hasRow: fields[fieldHasRow] == "1"}
		spots[spotNumber] = at
	}
	if at.entry == nil && fields[fieldID] != "" {
		at.entry = &entry{
			id: fields[fieldID], slot: fields[fieldSlot], mark: fields[fieldMark], state: state(parseNumber(fields[fieldState])),
			own: fields[fieldOwn] == "1", hasClaim: fields[fieldHasClaim] == "1",
		}
	}
	at.claims += parseNumber(fields[fieldClaims])
	switch parseNumber(fields[fieldKind]) {
	case keyWanted:
		r.wants = at
		at.wanted++
	case keyHeld:
		r.holds = append(r.holds, at)
	case keyClaimed:
		r.hasClaim, r.claims = true, at
		at.batchClaims++
	case nothingClaimed:
		r.hasClaim = true
	}
}
