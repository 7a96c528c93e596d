package access

import "fmt"

// Levels is a level for each claim. A claim that is left out is None.
type Levels = map[Claim]Level

// MarshalText returns the level's name.
func (l Level) MarshalText() ([]byte, error) { return []byte(l.String()), nil }

// UnmarshalText reads a level's name.
func (l *Level) UnmarshalText(name []byte) error {
	for level := None; level <= Accountable; level++ {
		if level.String() == string(name) {
			*l = level
			return nil
		}
	}
	return fmt.Errorf("there is no level %q", name)
}

// highest returns, for every claim, the highest level that one of grants gives.
func highest(grants ...Levels) Levels {
	levels := Levels{}
	for _, claim := range Claims {
		levels[claim] = None
		for _, granted := range grants {
			levels[claim] = max(levels[claim], granted[claim])
		}
	}
	return levels
}
