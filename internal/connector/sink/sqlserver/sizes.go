package sqlserver

// holdsAllOf reports whether a column of type old can be altered to t with every value unchanged.
func (t columnType) holdsAllOf(old columnType) bool {
	integer, wasInteger := integerTypes[old.base]
	switch {
	case t.isText() && !old.isText():
		length := old.textLength()
		return length > 0 && (t.size == unlimited || t.size >= length)
	case t.base == typeDecimal && wasInteger:
		return t.size-t.scale >= integer.digits
	case wasInteger:
		return integerTypes[t.base].bits >= integer.bits
	case t.base != old.base && (t.base != typeNVarchar || old.base != typeVarchar):
		return false
	}
	return t.size == unlimited || old.size != unlimited && t.scale >= old.scale && (t.isTime() || t.size-t.scale >= old.size-old.scale)
}

// fixedBits is the room that the type takes in every row.
func (t columnType) fixedBits() int {
	bytes := map[string]int{typeChar: t.size, typeDate: 3, typeFloat: 8, typeGUID: 16}[t.base]
	switch {
	case t.base == typeBit:
		return 1
	case t.base == typeDecimal:
		bytes = 5 + 4*min(t.size/10, 2)
		if t.size > 28 {
			bytes = 17
		}
	case t.isTime():
		bytes = []int{6, 6, 6, 7, 7, 8, 8, 8}[t.scale]
		if t.base == typeDateTimeOffset {
			bytes += 2
		}
	}
	return 8*bytes + integerTypes[t.base].bits
}

// textLength is the most characters that SQL Server needs to spell a value of a type that is no text, or 0 if it would lose digits.
func (t columnType) textLength() int {
	if integer, found := integerTypes[t.base]; found {
		return len("-") + integer.digits
	}
	if t.base == typeDecimal {
		return len("-0.") + t.size
	}
	return map[string]int{typeBit: 1, typeDate: 10, typeDateTime2: 27, typeDateTimeOffset: 34, typeGUID: 36}[t.base]
}

// pointerBytes is the room that a text can take in its row however full the row is.
func (t columnType) pointerBytes() int {
	const pointer = 24
	switch {
	case !t.isText():
		return 0
	case t.size == unlimited:
		return pointer
	case t.base == typeNVarchar:
		return min(pointer, 2*t.size)
	}
	return min(pointer, t.size)
}
