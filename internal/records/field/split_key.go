package field

import "strings"

// SplitKey is the reverse of JoinKey for a number of columns. It returns nil if the key has another number of parts.
func SplitKey(key string, columns int) (parts []string) {
	if columns == 1 {
		return []string{key}
	}
	var part strings.Builder
	for i := 0; i < len(key); i++ {
		switch {
		case key[i] == '|':
			parts = append(parts, part.String())
			part.Reset()
		case key[i] == '\\' && i+1 < len(key):
			i++
			fallthrough
		default:
			part.WriteByte(key[i])
		}
	}
	if len(parts)+1 != columns {
		return nil
	}
	return append(parts, part.String())
}
