package postgrescdc

import (
	"encoding/json"
	"hash/fnv"
	"slices"

	"github.com/jackc/pglogrepl"

	"github.com/sluice/sluice/internal/connector/source/chunk"
)

// maxDoubts bounds the state, which is stored with every batch.
const maxDoubts = 500

// state is where a run goes on from.
type state struct {
	// Position is zero until there is a slot. Transactions that commit before it are stored.
	Position pglogrepl.LSN `json:"position"`
	// Within is how many messages are stored of the transaction that commits at Position.
	Within int `json:"within,omitempty"`
	// StuckAt is the Position after which the server last failed to decode the log.
	StuckAt pglogrepl.LSN `json:"stuck_at,omitempty"`
	// Publication and Inserts are the OIDs of the two publications. A replication slot cannot use a publication newer than itself.
	Publication uint32 `json:"publication,omitempty"`
	Inserts     uint32 `json:"inserts,omitempty"`
	// Appended is set by release 0.1.0 once an append stream has rows.
	Appended bool                   `json:"appended,omitempty"`
	Tables   map[string]*tableState `json:"tables,omitempty"`
}

func (s *state) encode() json.RawMessage {
	encoded, _ := json.Marshal(s) // It is plain data.
	return encoded
}

// of returns a table's state, or nil if the table is new to the connection or fills another stream than it did.
func (s *state) of(t *table) *tableState {
	known := s.Tables[t.label]
	if known == nil || known.Stream != "" && known.Stream != t.stream {
		return nil
	}
	return known
}

// tableState says how far a stream equals its table.
type tableState struct {
	Stream string `json:"stream,omitempty"`
	// Member is the table's entry in a publication.
	Member uint32 `json:"member"`
	// Print is what the catalog said at the last look. A state of release 0.1.0 has none.
	Print   *fingerprint  `json:"print,omitempty"`
	Columns *knownColumns `json:"columns,omitempty"`
	// Read is nil unless the table is to be read, or being read.
	Read *chunk.Progress `json:"read,omitempty"`
	// Copied is the snapshot that filled an append stream, until the log has passed it.
	Copied *copied `json:"copied,omitempty"`

	// The rest says for which rows the stream has the table's values. The log leaves out a large
	// value that an update did not change, and only for those rows can the stream supply it.

	// Width is the slots that the stream has had for every row. It is 0 if the stream may lack rows.
	Width int `json:"width"`
	// Doubts are the hashed identities of rows that were rejected, or completed with later values.
	Doubts []uint64 `json:"doubts,omitempty"`
	// DoubtAll replaces them once there are too many.
	DoubtAll bool `json:"doubt_all,omitempty"`
}

// awaitsRead reports whether a read is due that will cover every change which the log has now.
func (s *tableState) awaitsRead() bool { return s.Read != nil && !s.Read.Begun }

func (s *tableState) forgetDoubts() { s.Doubts, s.DoubtAll = nil, false }

func (s *tableState) doubts(identity string) bool {
	return s.DoubtAll || s.index(identity) >= 0
}

func (s *tableState) doubt(identity string) {
	if !s.doubts(identity) {
		s.Doubts = append(s.Doubts, hash(identity))
	}
	if len(s.Doubts) > maxDoubts {
		s.Doubts, s.DoubtAll = nil, true
	}
}

func (s *tableState) trust(identity string) {
	if i := s.index(identity); i >= 0 {
		s.Doubts = slices.Delete(s.Doubts, i, i+1)
	}
}

func (s *tableState) index(identity string) int {
	if len(s.Doubts) == 0 {
		return -1
	}
	return slices.Index(s.Doubts, hash(identity))
}

func hash(identity string) uint64 {
	h := fnv.New64a()
	_, _ = h.Write([]byte(identity))
	return h.Sum64()
}
