package transform

import "strings"

const (
	// certainFrom is the number of records from which a link is no longer a guess.
	certainFrom = 10
	// manyCommonValues is the number of different small values from which their matches count in full.
	manyCommonValues = 20
)

// tally is the evidence for one link.
type tally struct {
	// among has the Ids of the records that were looked at, with true for those that have never been changed.
	among map[string]bool
	// holding has, by Id, the start of the hidden value that was found in the link's place.
	holding map[string]string
	// certain says that an identifier was found where one is enough.
	certain bool
	// scope is that of the first record that was looked at. More evidence is sought among the records that have it.
	scope string
}

// hold notes that a record has the value. It copies the value, so that the record's other texts can be freed.
func (t *tally) hold(id, secret string) {
	t.holding[id] = strings.Clone(secret[:min(len(secret), longSecret)])
}

// suggests reports whether it is worth looking at more records.
func (t *tally) suggests() bool { return t.certain || 2*len(t.holding) >= len(t.among) }

// proves reports whether most records hold the value, and not by chance. A common value (see isCommon) counts once however
// often it matches, and is no proof by itself. Two flags are mostly equal, and one record's age may equal its key.
func (t *tally) proves() bool {
	telling, common := 0, map[string]bool{}
	for _, secret := range t.holding {
		if isCommon(secret) {
			common[secret] = true
		} else {
			telling++
		}
	}
	matches := telling + len(common)
	if len(common) >= manyCommonValues {
		matches = len(t.holding)
	}
	return t.certain || (telling > 0 || len(common) > 1) && matches > len(t.among)-len(t.holding)
}

func (t *tally) isGuess() bool { return !t.certain && len(t.holding) < certainFrom }

// counterexamples counts the records that never held the value. A changed record does not count, as it may hold an earlier value.
func (t *tally) counterexamples() (count int) {
	for id, unchanged := range t.among {
		if _, found := t.holding[id]; unchanged && !found {
			count++
		}
	}
	return count
}

// refutes reports whether a guess was chance.
func (t *tally) refutes() bool { return t.isGuess() && t.counterexamples() > max(len(t.holding), 1) }
