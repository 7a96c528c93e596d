package connector

import (
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
)

// Mode says whether a container mirrors records or lists their changes.
type Mode string

// The modes.
const (
	Synchronized Mode = "synchronized"
	EventLog     Mode = "event_log"
)

// The columns that Sluice adds to a stream's mappings, in the order that they come in.
const (
	ColumnID               = "Id"
	ColumnPersistVersion   = "PersistVersion"
	ColumnPersistHash      = "PersistHash"
	ColumnOriginEntityCode = "OriginEntityCode"
	ColumnEntityType       = "EntityType"
	ColumnTimestamp        = "Timestamp"
	ColumnChangeType       = "ChangeType"
	ColumnSequence         = "Sequence"
	ColumnEventID          = "EventId"
)

// Container is the table, index, topic or file prefix of one stream, and its shape.
type Container struct {
	Name string
	// Owner identifies the stream, across installations. It is at most 64 ASCII characters.
	Owner string
	// TakeOver allows a container that is not the owner's to be emptied and used.
	TakeOver bool
	// Match is set if the container is a table that someone else owns.
	Match   Match `json:",omitzero"`
	Mode    Mode
	Columns []Column
	// Codes, Outgoing and Incoming say which of those parts of a Row are exported.
	Codes, Outgoing, Incoming bool
	// PartitionKey names the columns of an append stream whose equal values should share a partition.
	PartitionKey []string
	// IDForm changes whenever the same records are exported under other Ids, as when a mask causes Ids to be encrypted. CodeForm
	// does the same for codes and edge Ids. Both are "" if nothing is hidden.
	IDForm, CodeForm string `json:",omitempty"`
}

// Column is one exported field.
type Column struct {
	Name string
	Type value.Type
	// Native is a type in the target's own terms, such as decimal(18,2), or "" for
	// the connector's choice. It is a user's text, for Validate to allow or refuse.
	Native string
	// Precision and Scale bound a Number that comes from a DECIMAL. Both are 0 otherwise.
	Precision, Scale int
	// Float marks a Number that comes from a FLOAT, a DOUBLE or an INTERVAL, whose range no decimal has.
	Float bool
	// Key marks the columns that identify a row. When synchronized they are Id, or a change stream's
	// primary key. In an event log it is EventId, or none if an append stream's rows go out as they are.
	Key bool
	// Builtin marks the columns that Sluice adds.
	Builtin bool
}

// BuiltinColumns returns the columns that come before a stream's mappings.
// PersistHash has 24 characters, and is null in a Delete.
func BuiltinColumns(mode Mode) []Column {
	columns := []Column{
		{Name: ColumnID, Type: value.UUID, Key: mode == Synchronized},
		{Name: ColumnPersistVersion, Type: value.Integer},
		{Name: ColumnPersistHash, Type: value.Text},
		{Name: ColumnOriginEntityCode, Type: value.Text},
		{Name: ColumnEntityType, Type: value.Text},
		{Name: ColumnTimestamp, Type: value.DateTime},
	}
	if mode == EventLog {
		columns = append(columns,
			Column{Name: ColumnChangeType, Type: value.Text},
			Column{Name: ColumnSequence, Type: value.Integer},
			Column{Name: ColumnEventID, Type: value.UUID, Key: true})
	}
	for i := range columns {
		columns[i].Builtin = true
	}
	return columns
}

// NotOurs returns the fault for an existing container, or a part of one, that this stream did not create. kind is a word such as
// "table".
func (c Container) NotOurs(kind, name string) error {
	remedies := "choose another name"
	if kind == "table" && name == c.Name && c.Mode == Synchronized {
		remedies = "set match_on to keep the mapped columns of its rows up to date, choose another name"
	}
	return fault.At(fault.Conflict(
		"%s %q exists and this stream did not make it; %s, or set take_over to replace its contents",
		kind, name, remedies), "name")
}
