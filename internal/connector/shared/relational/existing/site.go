package existing

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/shared/relational"
)

// note is stored with a ledger's checkpoint. It describes the table and the container as they were when the last load began.
type note struct {
	TableID string      `json:"table_id"`
	HomeID  string      `json:"home_id"`
	Key     []keyColumn `json:"key"`
	// Columns names the other mapped columns.
	Columns []string `json:"columns"`
	Inserts bool     `json:"inserts"`
	// Hidden is the container's Match.Hidden. Exposed names those of its columns in which rows may still have the values from before.
	Hidden  map[string]string `json:"hidden,omitempty"`
	Exposed []string          `json:"exposed,omitempty"`
	// FirstLoad says that the load under way began with an empty ledger.
	FirstLoad bool `json:"first_load,omitempty"`
	// Retired says that the stream has been deleted, or has moved to another table.
	Retired bool `json:"retired,omitempty"`
}

type keyColumn struct {
	Name string `json:"name"`
	Form Form   `json:"form"`
}

// site is a container's table and ledger, as one session finds them.
type site struct {
	*Dialect
	session   Session
	container connector.Container
	// ledger stands for the ledger and the claims in the checkpoint table.
	ledger connector.Container
	at     *relational.Checkpoint
	// note is nil if there is no ledger yet, and table if there is no table.
	note  *note
	table *Table

	// The rest is set by bind. columns has the table's column for each of the container's.
	columns []*Column
	// keyAt and valueAt are indexes into columns.
	keyAt, valueAt []int
	key            []*Column
}

// ledgerOf names a ledger after its table and its owner. The ledgers of one table begin with the same LockName.
func ledgerOf(d *Dialect, container connector.Container) connector.Container {
	table, owner := sha256.Sum256([]byte(d.Rules.Fold(container.Name))), sha256.Sum256([]byte(container.Owner))
	return connector.Container{Name: fmt.Sprintf("%s%x_%x", relational.LedgerPrefix, table[:8], owner[:6]), Owner: container.Owner}
}

// ClaimsOf returns the name of the claims table that goes with a ledger.
func ClaimsOf(ledger string) string { return ledger + "_claims" }

// LockName returns the name under which writes to a container wait for each other. All ledgers of one table have the same.
func LockName(container string) string {
	if !strings.HasPrefix(container, relational.LedgerPrefix) {
		return container
	}
	return container[:strings.LastIndexByte(container, '_')]
}

// withLedger runs work on a site whose table has not been read.
func (t *target) withLedger(ctx context.Context, container connector.Container, access Access, work func(*site) error) error {
	dialect := t.Dialect()
	ledger := ledgerOf(dialect, container)
	return t.Open(ctx, ledger, access, func(session Session) (err error) {
		s := &site{Dialect: dialect, session: session, container: container, ledger: ledger}
		s.at, err = session.Checkpoint(ctx)
		if err != nil {
			return fault.Wrap(err, "read the checkpoint")
		}
		if s.at.Owns(ledger, ledger.Name) {
			s.note = decodeNote(s.at.Notes[ledger.Name])
		}
		return work(s)
	})
}

// withTable is withLedger for work that needs the table too.
func (t *target) withTable(ctx context.Context, container connector.Container, access Access, work func(*site) error) error {
	return t.withLedger(ctx, container, access, func(s *site) (err error) {
		s.table, err = s.session.Table(ctx, container.Name)
		if err != nil {
			return fault.Wrap(err, "read the table's columns")
		}
		return work(s)
	})
}

// decodeNote returns nil for a note that is not a ledger's.
func decodeNote(stored relational.Note) *note {
	var n note
	if json.Unmarshal(stored.Ledger, &n) != nil || len(n.Key) == 0 {
		return nil
	}
	return &n
}

// successor returns the checkpoint with the present note.
func (s *site) successor(token, loadID string) *relational.Checkpoint {
	encoded, _ := json.Marshal(s.note) // Strings and truth values always encode.
	return &relational.Checkpoint{
		Token: token, LoadID: loadID, Tables: []string{s.ledger.Name, ClaimsOf(s.ledger.Name)},
		Notes: map[string]relational.Note{s.ledger.Name: {Ledger: encoded}},
	}
}

// hasLedger reports whether the ledger and the claims exist.
func (s *site) hasLedger() bool { return s.note != nil && s.at.Owns(s.ledger, ClaimsOf(s.ledger.Name)) }

// isReplaced reports whether the table has been dropped and created again since a note was made.
func (t *Table) isReplaced(n *note) bool { return n.TableID != t.ID && n.HomeID == t.HomeID }

// keyOf returns the columns of a note's key, or nil if one has gone. same says that they still have their types.
func (s *site) keyOf(n *note) (key []*Column, same bool) {
	same = true
	for _, noted := range n.Key {
		column := s.table.column(noted.Name, s.Rules.Fold)
		if column == nil {
			return nil, false
		}
		key, same = append(key, column), same && column.Form == noted.Form
	}
	return key, same
}

// ledgerKey returns the columns of the ledger's key, or nil unless the ledger describes the table as it is now.
func (s *site) ledgerKey() []*Column {
	if !s.hasLedger() || s.table == nil || s.table.isReplaced(s.note) {
		return nil
	}
	if key, same := s.keyOf(s.note); same {
		return key
	}
	return nil
}

// token is "" unless the ledger describes the table, so that the engine loads again.
func (s *site) token() string {
	if s.ledgerKey() == nil {
		return ""
	}
	return s.at.Token
}

// admit binds the container, and returns connector.ErrLost unless the ledger is one of the table and of the container's key.
func (s *site) admit(ctx context.Context) error {
	if err := s.bind(); err != nil {
		return err
	}
	if !slices.Equal(s.ledgerKey(), s.key) {
		return connector.ErrLost
	}
	if s.table.RowSecurity {
		return s.session.RequireVisible(ctx, s.container.Name)
	}
	return nil
}

// neighbour is another stream that writes to the same table.
type neighbour struct {
	// ledger is its ledger's name, as SQL.
	ledger  string
	key     []*Column
	inserts bool
}

func (s *site) neighbours(ctx context.Context) ([]neighbour, error) {
	notes, err := s.session.Notes(ctx, LockName(s.ledger.Name))
	if err != nil {
		return nil, fmt.Errorf("look for other streams that write to the table: %w", err)
	}
	var neighbours []neighbour
	for name, stored := range notes {
		other := decodeNote(stored)
		if name == s.ledger.Name || other == nil || other.Retired || s.table.isReplaced(other) {
			continue
		}
		// No two streams can share a column. So this one has gone, and could not reach the target to retire.
		superseded := slices.ContainsFunc(other.Columns, func(column string) bool { return slices.Contains(s.note.Columns, column) })
		if key, same := s.keyOf(other); same && !superseded {
			neighbours = append(neighbours, neighbour{ledger: s.QuoteTable(name), key: key, inserts: other.Inserts})
		}
	}
	return neighbours, nil
}
