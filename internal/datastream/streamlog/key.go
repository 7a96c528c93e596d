package streamlog

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/base/value"
)

// NullKey is the key of a row whose one key field is null.
// A real text in that field that starts with NullKey gets a second NullKey in front.
const NullKey = "␀null"

// hasNullKey reports whether the primary key is one field that takes null.
func (l *Log) hasNullKey() bool {
	fields := l.Schema.KeyFields()
	return len(fields) == 1 && !fields[0].Type.NotNull
}

// Key is the SQL for the key of a change stream's row: the text of its one field, or a JSON array of several. It is never null.
func (l *Log) Key(row string) string {
	key := l.joined(row, l.Schema.PrimaryKey)
	if l.hasNullKey() {
		key = fmt.Sprintf(`case when %[1]s is null then '%[2]s' when starts_with(%[1]s collate "C", '%[2]s') then '%[2]s' || %[1]s else %[1]s end`, key, NullKey)
	}
	return "(" + key + `) collate "C"`
}

// KeyRow is the SQL for a row that has nothing but a key. It is the reverse of Key.
func (l *Log) KeyRow(key string) string {
	slots := slices.Repeat([]string{"null"}, l.Schema.Width)
	for i, f := range l.Schema.KeyFields() {
		switch {
		case len(l.Schema.PrimaryKey) > 1:
			slots[f.Slot] = fmt.Sprintf("%s::json ->> %d", key, i)
		case l.hasNullKey():
			slots[f.Slot] = fmt.Sprintf("case when starts_with(%[1]s, '%[2]s') then nullif(substr(%[1]s, length('%[2]s') + 1), '') else %[1]s end", key, NullKey)
		default:
			slots[f.Slot] = key
		}
	}
	return "array[" + strings.Join(slots, ", ") + "]::text[]"
}

// KeyValues takes a key apart into the values of its fields.
func (l *Log) KeyValues(key string) []value.Value {
	values := make([]value.Value, len(l.Schema.PrimaryKey))
	if len(values) > 1 {
		var texts []*string
		_ = json.Unmarshal([]byte(key), &texts) // Key has written it.
		for i, text := range texts[:min(len(texts), len(values))] {
			if text != nil {
				values[i] = value.Of(*text)
			}
		}
		return values
	}
	if !l.hasNullKey() {
		values[0] = value.Of(key)
	} else if key != NullKey {
		values[0] = value.Of(strings.TrimPrefix(key, NullKey))
	}
	return values
}
