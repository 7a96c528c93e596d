package schema

import "slices"

// Nullable returns the type without NOT NULL. The types within it stay as they are.
func (t Type) Nullable() Type {
	t.NotNull = false
	return t
}

// IsNested reports whether the type is an ARRAY, MAP, MULTISET or ROW.
func (t Type) IsNested() bool {
	return t.Kind == Array || t.Kind == Map || t.Kind == Multiset || t.Kind == Struct
}

// Parts returns the types directly within t: its members' types, its key's and its element's.
func (t Type) Parts() (parts []Type) {
	for _, member := range t.Members {
		parts = append(parts, member.Type)
	}
	for _, part := range []*Type{t.Key, t.Element} {
		if part != nil {
			parts = append(parts, *part)
		}
	}
	return parts
}

// Equal reports whether two types are the same, apart from comments.
func (t Type) Equal(other Type) bool {
	equal := func(a, b *Type) bool { return a == b || a != nil && b != nil && a.Equal(*b) }
	return t.Kind == other.Kind && t.NotNull == other.NotNull && t.Precision == other.Precision && t.Scale == other.Scale &&
		equal(t.Key, other.Key) && equal(t.Element, other.Element) &&
		slices.EqualFunc(t.Members, other.Members, func(a, b Member) bool { return a.Name == b.Name && a.Type.Equal(b.Type) })
}

// Holds reports whether every value of other is a value of t, with a stored text that stays valid.
func (t Type) Holds(other Type) bool {
	if t.NotNull && !other.NotNull {
		return false
	}
	bits, digits := other.Kind.integerSize()
	switch t.Kind {
	case Char, Varchar:
		return (other.Kind == Char || other.Kind == Varchar) && t.Precision >= other.Precision
	case Binary, Varbinary:
		return (other.Kind == Binary || other.Kind == Varbinary) && t.Precision >= other.Precision
	case TinyInt, SmallInt, Int, BigInt:
		own, _ := t.Kind.integerSize()
		return bits > 0 && own >= bits
	case Decimal:
		if other.Kind == Decimal {
			return t.Scale >= other.Scale && t.Precision-t.Scale >= other.Precision-other.Scale
		}
		return bits > 0 && t.Precision-t.Scale >= digits
	case Float:
		return other.Kind == Float || bits > 0 && bits <= 16
	case Double:
		return other.Kind == Double || other.Kind == Float || bits > 0 && bits <= 32
	case Time, Timestamp, TimestampLTZ:
		return t.Kind == other.Kind && t.Precision >= other.Precision
	case Array:
		return other.Kind == Array && t.Element.Holds(*other.Element)
	case Multiset:
		return other.Kind == Multiset && t.Element.holdsAsKey(*other.Element)
	case Map:
		return other.Kind == Map && t.Key.holdsAsKey(*other.Key) && t.Element.Holds(*other.Element)
	case Struct:
		return other.Kind == Struct && t.holdsMembers(other)
	}
	return t.Kind == other.Kind
}

func (t Type) holdsMembers(other Type) bool {
	kept := 0
	for at, member := range t.Members {
		i := other.memberIndex(member.Name, at)
		if i < 0 && member.Type.NotNull || i >= 0 && !member.Type.Holds(other.Members[i].Type) {
			return false
		}
		if i >= 0 {
			kept++
		}
	}
	return kept == len(other.Members)
}

// memberIndex finds a member, or returns -1. It looks at the likely index first.
func (t Type) memberIndex(name string, likely int) int {
	if likely < len(t.Members) && t.Members[likely].Name == name {
		return likely
	}
	return slices.IndexFunc(t.Members, func(m Member) bool { return m.Name == name })
}

// holdsAsKey is Holds for values that are told apart by their texts, which must then not change.
func (t Type) holdsAsKey(other Type) bool {
	if t.IsNested() {
		return t.Holds(other) && t.Nullable().Equal(other.Nullable())
	}
	// A million is 1e+06 as a FLOAT and 1000000 as a DOUBLE.
	return t.Holds(other) && t.Scale == other.Scale && (t.Kind != Double || other.Kind != Float)
}

// integerSize returns zeros for a kind that is not an integer.
func (k Kind) integerSize() (bits, digits int) {
	switch k {
	case TinyInt:
		return 8, 3
	case SmallInt:
		return 16, 5
	case Int:
		return 32, 10
	case BigInt:
		return 64, 19
	}
	return 0, 0
}

// isNumber reports whether the kind's values are numbers in JSON.
func (k Kind) isNumber() bool {
	switch k {
	case TinyInt, SmallInt, Int, BigInt, Decimal, Float, Double, Interval:
		return true
	}
	return false
}
