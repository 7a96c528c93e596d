package schema

// Kind is a family of types.
type Kind string

// The kinds, with their canonical texts. PostgreSQL can cast a scalar's text to
// its own type, and for most kinds writes the same text back.
const (
	Char      Kind = "CHAR"      // Valid UTF-8 without NUL, and not padded.
	Varchar   Kind = "VARCHAR"   // STRING is VARCHAR(MaxLength).
	Binary    Kind = "BINARY"    // Standard base64, padded, on one line.
	Varbinary Kind = "VARBINARY" // BYTES is VARBINARY(MaxLength).
	Boolean   Kind = "BOOLEAN"   // true or false.
	TinyInt   Kind = "TINYINT"   // -42.
	SmallInt  Kind = "SMALLINT"
	Int       Kind = "INT"
	BigInt    Kind = "BIGINT"
	Decimal   Kind = "DECIMAL" // With the scale that the type had when it was stored: -19.90.
	Float     Kind = "FLOAT"   // Finite, as PostgreSQL writes a real: 1.5, 1e+30.
	Double    Kind = "DOUBLE"  // Finite, as PostgreSQL writes a double precision.

	Date         Kind = "DATE"          // 2026-12-31, in the years 0 to 9999.
	Time         Kind = "TIME"          // 23:59:59.5, without trailing zeros in the fraction.
	Timestamp    Kind = "TIMESTAMP"     // 2026-12-31 23:59:59.5.
	TimestampLTZ Kind = "TIMESTAMP_LTZ" // The same in UTC, with a Z: 2026-12-31 23:59:59.5Z.
	Interval     Kind = "INTERVAL"      // Days to seconds, as a number of seconds without trailing zeros: -90.5.

	// The text of a nested value is JSON, in any spacing and order of members. Within it, numbers
	// (intervals too) and booleans are bare, and other scalars are strings of their canonical text.
	Array    Kind = "ARRAY"
	Map      Kind = "MAP"      // An object whose members are named by the keys' canonical texts.
	Multiset Kind = "MULTISET" // A Map from each element to its count.
	Struct   Kind = "ROW"      // An object with a member for each field. A missing one is null.
)

// MaxLength is the length of STRING and BYTES.
const MaxLength = 1<<31 - 1

// Type is a field's type. Its JSON form is its text, as String writes it.
type Type struct {
	Kind    Kind
	NotNull bool
	// Precision is the length of text and bytes, the digits of a decimal, or those of a fraction of a second.
	Precision int
	Scale     int
	// Key is a Map's. Element is an Array's or Multiset's, or a Map's value.
	Key, Element *Type
	// Members are a Struct's fields.
	Members []Member
}

// Member is a field of a ROW.
type Member struct {
	Name    string
	Type    Type
	Comment string
}
