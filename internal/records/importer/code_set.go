package importer

import (
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/sluice/sluice/internal/records/field"
)

// codeSet counts codes in 8 bytes each, by their hashes. Two codes with one hash
// (among MaxRows codes, in one file of 100,000) at worst spare a record that a
// snapshot lacks. Many short lists grow with less copying than a long one.
type codeSet [256][]uint64

func (s *codeSet) add(code field.Code) {
	hash := xxhash.Sum64String(string(code))
	s[byte(hash)] = append(s[byte(hash)], hash)
}

// seal sorts the set for count, and returns how many codes were repeats.
func (s *codeSet) seal() (repeats int64) {
	for _, hashes := range s {
		slices.Sort(hashes)
		for i := 1; i < len(hashes); i++ {
			if hashes[i] == hashes[i-1] {
				repeats++
			}
		}
	}
	return repeats
}

// count returns how often a code was added: 0, 1 or, for more, 2.
func (s *codeSet) count(code field.Code) int {
	hash := xxhash.Sum64String(string(code))
	hashes := s[byte(hash)]
	i, found := slices.BinarySearch(hashes, hash)
	switch {
	case !found:
		return 0
	case i+1 < len(hashes) && hashes[i+1] == hash:
		return 2
	}
	return 1
}
