// Package record stores golden records as an ordered log of versions, and reads
// that log as a snapshot at a position or as the changes after one.
package record

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/records/field"
)

// Record is one version of a golden record.
type Record struct {
	ID       uuid.UUID
	Code     field.Code
	Position int64
	// Version is PersistVersion. It goes on counting when a deleted record comes back.
	Version int64
	// Deleted versions have only the fields above, and Modified. That of an erasure has no Code.
	Deleted bool

	Name, DisplayName, Description *string
	// Codes are the further codes, without the origin code.
	Codes, Tags, Aliases []string
	Created, Modified    time.Time
	// Properties holds canonical texts by key name.
	Properties map[string]string
	// Edges start at this record, and are sorted by type and far end.
	Edges []Edge

	// borrowed has the values of related fields by name, once Store.Borrow has read them.
	borrowed map[string]value.Value
}

// Value returns one of the record's fields, as a Selection would read it. field.Now is the present time.
func (r *Record) Value(f field.Field) value.Value {
	if f.IsRelated() {
		return r.borrowed[f.Name]
	}
	text := func(optional *string) value.Value {
		if optional == nil {
			return value.Value{}
		}
		return value.Of(*optional)
	}
	switch f.Name {
	case field.Now.Name:
		return value.OfTime(time.Now())
	case field.EntityType:
		return value.Of(r.Code.EntityType())
	case field.OriginEntityCode:
		return value.Of(string(r.Code))
	case field.Name:
		return text(r.Name)
	case field.DisplayName:
		return text(cmp.Or(r.DisplayName, r.Name))
	case field.Description:
		return text(r.Description)
	case field.Codes:
		return value.OfList(append([]string{string(r.Code)}, r.Codes...))
	case field.Tags:
		return value.OfList(r.Tags)
	case field.Aliases:
		return value.OfList(r.Aliases)
	case field.CreatedDate:
		return value.OfTime(r.Created)
	case field.ModifiedDate:
		return value.OfTime(r.Modified)
	}
	stored, has := r.Properties[f.Name]
	return conform(f, value.Value{Text: stored, Present: has})
}

// Edge leads from a record to the one with the code To, which need not exist.
type Edge struct {
	Type       string            `json:"type"`
	To         field.Code        `json:"to"`
	Properties map[string]string `json:"properties,omitempty"`
}

func compareEdges(a, b Edge) int {
	return cmp.Or(cmp.Compare(a.Type, b.Type), cmp.Compare(a.To, b.To))
}

// DiffEdges compares two sorted lists. changed has the edges of after that are
// new or have other properties; removed has those that only before has.
func DiffEdges(before, after []Edge) (changed, removed []Edge) {
	for _, edge := range after {
		if i, found := slices.BinarySearchFunc(before, edge, compareEdges); !found || !maps.Equal(before[i].Properties, edge.Properties) {
			changed = append(changed, edge)
		}
	}
	for _, edge := range before {
		if _, found := slices.BinarySearchFunc(after, edge, compareEdges); !found {
			removed = append(removed, edge)
		}
	}
	return changed, removed
}

// Store is the record log. Any number of servers may have one on the same database.
type Store struct {
	pool       *pgxpool.Pool
	onWrite    func()
	vocabulary atomic.Pointer[stampedVocabulary]
	scans      *sharedScans

	// Writes wait here while the holder of gate commits, and then go in one transaction.
	mu      sync.Mutex
	waiting []*request
	gate    chan struct{}
}

// NewStore returns the store on a migrated database. It calls onWrite, which
// must not block, after each commit that made the log longer.
func NewStore(pool *pgxpool.Pool, onWrite func()) *Store {
	return &Store{pool: pool, onWrite: onWrite, scans: newSharedScans(), gate: make(chan struct{}, 1)}
}
