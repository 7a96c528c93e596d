package relational

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector"
)

// The names of Sluice's own tables start with one of these.
const (
	CheckpointTable = "sluice_checkpoint"
	StagingPrefix   = "sluice_load_"
	LedgerPrefix    = "sluice_ledger_"
)

// Staging returns the name of this part's staging copy. It is the same for each
// load, so that the next one finds what an abandoned one left.
func (p Part) Staging(container string) string {
	hash := sha256.Sum256([]byte(container))
	return p.Of(fmt.Sprintf("%s%x", StagingPrefix, hash[:12]))
}

// Method says how a load's rows reach the tables.
type Method string

// The methods.
const (
	InPlace   Method = "in place" // The tables are new or emptied, and are filled directly.
	Replacing Method = "replace"  // Staging copies replace the tables' rows.
	Patching  Method = "patch"    // Staging copies hold only the rows that an edit changes.
	// Appending adds events straight to the tables, so that none is lost if the load is never finished.
	Appending Method = "append in place"

	// stagedAppend is how version 0.1.0 appended. Such a load is begun again.
	stagedAppend Method = "append"
)

// replacesRows reports whether Publish replaces rows of the tables with staged ones.
func (m Method) replacesRows() bool { return m == Replacing || m == Patching }

// Note records what Sluice has created in one table. It is stored with the checkpoint.
type Note struct {
	Mode connector.Mode `json:"mode"`
	// Columns names the columns that Sluice created. It drops no others.
	Columns []string `json:"columns"`
	KeyForm string   `json:"key_form,omitempty"`
	// Required names a column that was added by hand, and for which a new row would have no value. It is used only during a
	// Replacing or Patching load.
	Required string `json:"required,omitempty"`
	// Protected says that rows may have values in a user's columns, or be referred to by a foreign key. It is used only during a
	// Replacing or Patching load.
	Protected bool `json:"protected,omitempty"`
	// Ledger is set for the ledger of a table that someone else owns. Package existing reads it.
	Ledger json.RawMessage `json:"ledger,omitempty"`
}

// Checkpoint is a container's row in the checkpoint table, or zero if it has none.
type Checkpoint struct {
	Owner, Token string
	// LoadID and Method are empty when no load is under way.
	LoadID string
	Method Method
	// Tables names the recorded tables that still exist, staging copies included.
	Tables []string
	// Notes is keyed by a table's name. Version 0.1.0 wrote none.
	Notes map[string]Note
}

// Owns reports whether the container's owner made the table of that name.
func (c *Checkpoint) Owns(container connector.Container, name string) bool {
	return c.Owner == container.Owner && slices.Contains(c.Tables, name)
}

// TokenFor returns the token as Inspect reports it.
func (c *Checkpoint) TokenFor(container connector.Container) string {
	if !c.Owns(container, container.Name) {
		return ""
	}
	return c.Token
}

// Staged reports whether rows go to staging copies at present.
func (c *Checkpoint) Staged() bool { return c.Method.replacesRows() || c.Method == stagedAppend }

// RefusesNewRows returns why the load under way could not publish a record that the table does not hold yet, or "".
func (c *Checkpoint) RefusesNewRows(container connector.Container) string {
	column := c.Notes[container.Name].Required
	if column == "" || !c.Method.replacesRows() {
		return ""
	}
	return fmt.Sprintf("a new row has no value for column %q, which was added to table %q by hand; give the column a default, or allow nulls",
		column, container.Name)
}

// Admit checks that a write may go ahead. The stored token must equal fence.From, so that no write is applied twice.
// The current load must be loadID ("" for a live write), and all tables must exist.
func (c *Checkpoint) Admit(container connector.Container, loadID string, fence connector.Fence) error {
	switch {
	case !c.Owns(container, container.Name):
		return connector.ErrLost
	case c.Token != fence.From:
		return connector.ErrFenced
	case c.LoadID != loadID, c.Method == stagedAppend:
		return connector.ErrLost
	}
	for _, name := range c.destinations(container) {
		if !c.Owns(container, name) {
			return connector.ErrLost
		}
	}
	return nil
}

func (c *Checkpoint) destinations(container connector.Container) (names []string) {
	for _, table := range Tables(container) {
		if c.Staged() {
			table.Name = table.Part.Staging(container.Name)
		}
		names = append(names, table.Name)
	}
	if c.Method == Patching {
		names = append(names, LeavingTable(container.Name))
	}
	return names
}

// CheckTable is called when the name of one of the container's tables is in use. It refuses unless that is a table which the
// owner created or may take over.
func (c *Checkpoint) CheckTable(container connector.Container, schema, name string, isTable bool) error {
	switch {
	case !isTable:
		return fault.At(fault.Conflict("%q is the name of a view, an index or the like in schema %q; choose another", name, schema), "name")
	case !c.Owns(container, name) && !container.TakeOver:
		return container.NotOurs("table", name)
	}
	return nil
}
