package postgrescdc

import (
	"hash/fnv"
	"slices"

	"github.com/jackc/pglogrepl"
)

// maxDoubts bounds the state, which is stored with every batch.
const maxDoubts = 500

// state is where a run goes on from.
type state struct {
	// Position is zero until a snapshot is complete. Transactions that commit before it are stored.
	Position pglogrepl.LSN `json:"position"`
	// Within is how many messages are stored of the transaction that commits at Position.
	Within int `json:"within,omitempty"`
	// Appended says that an append stream has rows, which another snapshot would repeat.
	Appended bool                   `json:"appended,omitempty"`
	Tables   map[string]*tableState `json:"tables,omitempty"`
}

// tableState says, above all, for which rows the stream has the table's values. The log leaves out
// a large value that an update did not change, and only for those rows can the stream supply it.
type tableState struct {
	Member uint32 `json:"member"`
	// Width is the slots that the stream has had for every row. It is 0 if the snapshot was left out.
	Width int `json:"width"`
	// Doubts are the hashed identities of rows that were rejected, or completed with later values.
	Doubts []uint64 `json:"doubts,omitempty"`
	// DoubtAll replaces them once there are too many.
	DoubtAll bool `json:"doubt_all,omitempty"`
}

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
