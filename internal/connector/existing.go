package connector

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/base/fault"
)

// OnLeave says what becomes of a row in an existing table when its record leaves the stream.
type OnLeave string

// The choices.
const (
	LeaveDeleteOwn OnLeave = "delete_own" // A row that Sluice inserted is deleted, and one that it found stays.
	LeaveKeep      OnLeave = "keep"
	LeaveClear     OnLeave = "clear" // The mapped columns become null, apart from the key.
	LeaveDelete    OnLeave = "delete"
)

// OnLeaveChoices lists the values of OnLeave, the default first.
var OnLeaveChoices = []string{string(LeaveDeleteOwn), string(LeaveKeep), string(LeaveClear), string(LeaveDelete)}

// Loss says in a sentence what the table's owner loses by the choice. It is "" if that is nothing.
func (o OnLeave) Loss() string {
	switch o {
	case LeaveDelete:
		return "Whenever a record leaves the stream, its row is deleted, whoever inserted it."
	case LeaveClear:
		return "Whenever a record leaves the stream, its row has its mapped columns cleared, whoever inserted it."
	default:
		return ""
	}
}

// Match says how rows are written to an existing table, which is one that someone else owns.
type Match struct {
	// On names the columns by which a record finds its row.
	On      []string
	OnLeave OnLeave
	// Insert says whether a record without a row gets one.
	Insert bool
	// Hidden has the columns whose values are masked, hashed or deleted. Each has a text that changes with the way it is hidden.
	Hidden map[string]string `json:",omitempty"`
}

// IsExisting reports whether the container is a table that someone else owns.
func (c Container) IsExisting() bool { return len(c.Match.On) > 0 }

// MatchedColumns names the columns that Sluice keeps true in an existing table, apart from the key.
func (c Container) MatchedColumns() []string {
	names := []string{}
	for _, column := range c.Columns {
		if !slices.Contains(c.Match.On, column.Name) {
			names = append(names, column.Name)
		}
	}
	return names
}

// CheckMatch refuses a Match that does not suit the container or the connector. A fault's path is the name of a setting.
func (s Spec) CheckMatch(c Container) error {
	switch {
	case !c.IsExisting():
		return nil
	case !s.ExistingTables:
		return fault.At(fault.Invalid("the %s connector cannot write to an existing table; remove match_on", s.Name), "match_on")
	case c.Mode != Synchronized:
		return fault.At(fault.Invalid("match_on keeps one row for each record, so it needs the mode synchronized"), "mode")
	case c.TakeOver:
		return fault.At(fault.Invalid("match_on leaves the table to its owner, and take_over replaces it; choose one"), "take_over")
	case c.Codes || c.Outgoing || c.Incoming:
		return fault.At(fault.Invalid("edges and codes need side tables, which match_on does not make; export them with another stream"), "match_on")
	case !slices.Contains(OnLeaveChoices, string(c.Match.OnLeave)):
		return fault.At(fault.Invalid("%s is not one of %s", fault.Quote(string(c.Match.OnLeave)), strings.Join(OnLeaveChoices, ", ")), "on_leave")
	}
	names := make([]string, len(c.Columns))
	for i, column := range c.Columns {
		names[i] = column.Name
	}
	var faults []error
	for i, name := range c.Match.On {
		if !slices.Contains(names, name) {
			hint := cmp.Or(fault.Suggest(name, names), "; send a field under that name")
			faults = append(faults, fault.Invalid("%s is not among the columns that are sent%s", fault.Quote(name), hint))
		} else if slices.Contains(c.Match.On[:i], name) {
			faults = append(faults, fault.Invalid("%q is named twice", name))
		}
	}
	return fault.At(errors.Join(faults...), "match_on")
}

// Matcher is the Target of a connector with Spec.ExistingTables.
type Matcher interface {
	Existing() ExistingTarget
}

// For returns the target that serves a container. It shares its connections with the given one.
func For(target Target, container Container) Target {
	if matcher, ok := target.(Matcher); ok && container.IsExisting() {
		return matcher.Existing()
	}
	return target
}

// ExistingTarget writes to tables that someone else owns. It differs from other targets in these ways:
//
//   - Inspect and Begin refuse, with a conflict, a table that does not suit the container.
//   - A load writes to the table itself. The records that it has not sent are recalled once it is published.
//   - A Delete applies Match.OnLeave, and needs only the row's Key.
//   - Drop deletes the rows that Sluice inserted, and leaves the table.
type ExistingTarget interface {
	BatchTarget
	Comparer
	Eraser
	Surveyor
	Recaller
	// Describe returns nil if there is no such table.
	Describe(ctx context.Context, table string) (*ExistingTable, error)
	// Preview adds to effect what a load would do with the rows. It changes nothing.
	Preview(ctx context.Context, container Container, rows []Row, effect *Effect) error
	// PreviewHiding adds to effect what a load would do to the rows that it does not write, as the container hides more than before.
	PreviewHiding(ctx context.Context, container Container, effect *Effect) error
	// Retire notes that the owner no longer writes to the table. Its rows stay.
	Retire(ctx context.Context, container Container) error
}

// Recaller is a BatchTarget that asks for records again. A write can concern records that are not in its batch, as when it
// brings a second record with the same key. The engine sends the present state of a recalled record, or its Delete.
type Recaller interface {
	// Recalled returns the keys of up to limit recalled records. A record is recalled until it is written, refused or excused.
	Recalled(ctx context.Context, container Container, limit int) ([]string, error)
	// Excuse says that no rows can be made of these records at present.
	Excuse(ctx context.Context, container Container, keys []string) error
	// Recheck recalls the records whose rows have appeared since they were sent. again says that more may appear later.
	Recheck(ctx context.Context, container Container) (again bool, err error)
}

// ExistingTable describes a table to someone who is about to map fields to it.
type ExistingTable struct {
	Columns []ExistingColumn
	// UniqueKeys has the sets of columns that a stream can match on, the primary key first.
	UniqueKeys [][]string
}

// ExistingColumn is a column of an ExistingTable.
type ExistingColumn struct {
	// Type is in the target's own terms.
	Name, Type string
	// Required columns must be mapped if rows are inserted. Only Writable ones can be set.
	Required, Writable bool
}

// Effect counts what some rows would do to an existing table.
type Effect struct {
	Inserted, Updated, Unchanged int64
	// Skipped rows are missing and not inserted. Refused ones would be parked.
	Skipped, Refused int64
	// Overwritten counts the updated rows that lose a value which Sluice did not write. OverwrittenColumns says where.
	Overwritten        int64
	OverwrittenColumns []string
	// Deleted and Cleared count the rows of leaving records. DeletedFound and ClearedFound count those that Sluice did not insert.
	Deleted, DeletedFound, Cleared, ClearedFound int64
	// Kept counts the rows of leaving records that stay as they are.
	Kept int64
	// Blanked counts the rows of records that are parked or have left, and that lose their values in the NewlyHidden columns.
	Blanked     int64
	NewlyHidden []string
	// Cascades names the tables whose rows a deletion would delete or change.
	Cascades []string
}
