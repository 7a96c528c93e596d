package schema

import (
	"fmt"
	"strings"
)

// String writes the type as ParseType reads it, in upper case. The zero Type is "".
func (t Type) String() string {
	text := string(t.Kind)
	switch t.Kind {
	case Char, Varchar, Binary, Varbinary, Time, Timestamp, TimestampLTZ:
		text = fmt.Sprintf("%s(%d)", t.Kind, t.Precision)
		if t.Precision == MaxLength && t.Kind == Varchar {
			text = "STRING"
		} else if t.Precision == MaxLength && t.Kind == Varbinary {
			text = "BYTES"
		}
	case Decimal:
		text = fmt.Sprintf("DECIMAL(%d, %d)", t.Precision, t.Scale)
	case Array, Multiset:
		text = fmt.Sprintf("%s<%s>", t.Kind, t.Element)
	case Map:
		text = fmt.Sprintf("MAP<%s, %s>", t.Key, t.Element)
	case Struct:
		members := make([]string, len(t.Members))
		for i, member := range t.Members {
			members[i] = member.Name + " " + member.Type.String()
			if wordLength(member.Name) < len(member.Name) {
				members[i] = quote(member.Name, "`") + " " + member.Type.String()
			}
			if member.Comment != "" {
				members[i] += " " + quote(member.Comment, "'")
			}
		}
		text = "ROW<" + strings.Join(members, ", ") + ">"
	}
	if t.NotNull && text != "" {
		text += " NOT NULL"
	}
	return text
}

func quote(text, mark string) string {
	return mark + strings.ReplaceAll(text, mark, mark+mark) + mark
}

// MarshalText writes the type's String. It refuses a type that could not be read back.
func (t Type) MarshalText() ([]byte, error) {
	text := []byte(t.String())
	return text, new(Type).UnmarshalText(text)
}

// UnmarshalText reads what MarshalText writes.
func (t *Type) UnmarshalText(text []byte) (err error) {
	*t = Type{}
	if len(text) > 0 {
		*t, err = ParseType(string(text))
	}
	return err
}
