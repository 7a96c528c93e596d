package schema

import (
	"maps"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
)

// The limits of a type.
const (
	MaxDecimalDigits  = 38
	MaxFractionDigits = 9
	MaxTypeDepth      = 16       // Of ARRAY, MAP, MULTISET and ROW within each other.
	MaxTypeBytes      = 64 << 10 // Of its text.
)

// namedTypes has each name's type before any parameters.
var namedTypes = map[string]Type{
	"CHAR": {Kind: Char, Precision: 1}, "VARCHAR": {Kind: Varchar, Precision: MaxLength}, "STRING": {Kind: Varchar, Precision: MaxLength},
	"BINARY": {Kind: Binary, Precision: 1}, "VARBINARY": {Kind: Varbinary, Precision: MaxLength}, "BYTES": {Kind: Varbinary, Precision: MaxLength},
	"BOOLEAN": {Kind: Boolean}, "TINYINT": {Kind: TinyInt}, "SMALLINT": {Kind: SmallInt},
	"INT": {Kind: Int}, "INTEGER": {Kind: Int}, "BIGINT": {Kind: BigInt},
	"DECIMAL": {Kind: Decimal, Precision: 10}, "DEC": {Kind: Decimal, Precision: 10}, "NUMERIC": {Kind: Decimal, Precision: 10},
	"FLOAT": {Kind: Float}, "DOUBLE": {Kind: Double},
	"DATE": {Kind: Date}, "TIME": {Kind: Time}, "INTERVAL": {Kind: Interval},
	"TIMESTAMP": {Kind: Timestamp, Precision: 6}, "TIMESTAMP_LTZ": {Kind: TimestampLTZ, Precision: 6},
	"ARRAY": {Kind: Array}, "MAP": {Kind: Map}, "MULTISET": {Kind: Multiset}, "ROW": {Kind: Struct},
}

// ParseType reads a type in any letter case, such as "array<int not null>".
func ParseType(text string) (Type, error) {
	p := typeParser{scanner{text: text}}
	t := p.outermost()
	p.expectEnd()
	return p.result(t)
}

// parseFieldType is ParseType that also takes the suffix PRIMARY KEY.
func parseFieldType(text string) (t Type, isKey bool, err error) {
	p := typeParser{scanner{text: text}}
	t = p.outermost()
	isKey = p.accept("PRIMARY", "KEY")
	if isKey {
		p.accept("NOT", "NULL")
	}
	p.expectEnd()
	t, err = p.result(t)
	return t, isKey, err
}

type typeParser struct{ scanner }

func (p *typeParser) result(t Type) (Type, error) {
	if p.err != nil {
		return Type{}, p.err
	}
	return t, nil
}

func (p *typeParser) outermost() Type {
	t := p.read(0)
	// It is the type's String that is stored, and that can be longer than what was typed.
	if p.err == nil && t.IsNested() {
		p.limitLength(len(t.String()))
	}
	return t
}

// read reads a type that lies within depth others.
func (p *typeParser) read(depth int) Type {
	p.limitDepth(depth)
	t := p.named(depth)
	for p.err == nil {
		t.NotNull = p.accept("NOT", "NULL")
		if !t.NotNull {
			p.accept("NULL")
		}
		element := t
		switch {
		case p.accept("ARRAY"):
			t = Type{Kind: Array, Element: &element}
		case p.accept("MULTISET"):
			t = Type{Kind: Multiset, Element: &element}
		default:
			return t
		}
		p.limitDepth(depth + t.depth())
	}
	return t
}

func (p *typeParser) limitDepth(depth int) {
	if depth > MaxTypeDepth {
		p.fail(fault.Limit("a type can nest at most %d levels deep", MaxTypeDepth))
	}
}

func (t Type) depth() int {
	depth := 0
	for _, part := range t.Parts() {
		depth = max(depth, part.depth()+1)
	}
	return depth
}

func (p *typeParser) named(depth int) Type {
	word := p.word("a type such as STRING, INT or TIMESTAMP(3)")
	name := strings.ToUpper(word)
	t, known := namedTypes[name]
	if p.err != nil {
		return Type{}
	}
	if !known {
		hint := fault.Suggest(name, slices.Sorted(maps.Keys(namedTypes)))
		if name == "TEXT" || hint == "" {
			hint = "; use one such as STRING, INT, DECIMAL(10, 2), BOOLEAN or TIMESTAMP(3)"
		}
		p.fail(fault.Invalid("unknown type %s%s", fault.Quote(word), hint))
	}
	switch t.Kind {
	case Char, Varchar, Binary, Varbinary:
		if name == string(t.Kind) {
			t.Precision = p.parameter("the length of "+name, 1, MaxLength, t.Precision)
		}
	case Decimal:
		p.decimal(&t)
	case Double:
		p.accept("PRECISION")
	case Time, Timestamp, TimestampLTZ:
		p.clock(&t)
	case Interval:
		p.intervalUnits()
	case Array, Multiset, Map:
		p.expect("<")
		if t.Kind == Map {
			t.Key = new(p.read(depth + 1))
			p.expect(",")
		}
		t.Element = new(p.read(depth + 1))
		p.expect(">")
	case Struct:
		t.Members = p.members(depth + 1)
	}
	return t
}

// parameter reads a number in parentheses, if there is one.
func (p *typeParser) parameter(what string, least, most, otherwise int) int {
	if !p.accept("(") {
		return otherwise
	}
	n := p.number(what, least, most)
	p.expect(")")
	return n
}

func (p *typeParser) decimal(t *Type) {
	if !p.accept("(") {
		return
	}
	t.Precision = p.number("the precision of DECIMAL", 1, MaxDecimalDigits)
	if p.accept(",") {
		t.Scale = p.number("the scale of this DECIMAL", 0, t.Precision)
	}
	p.expect(")")
}

func (p *typeParser) clock(t *Type) {
	t.Precision = p.parameter("the precision of "+string(t.Kind), 0, MaxFractionDigits, t.Precision)
	switch {
	case t.Kind != TimestampLTZ && p.accept("WITHOUT", "TIME", "ZONE"):
	case t.Kind == Timestamp && p.accept("WITH", "LOCAL", "TIME", "ZONE"):
		t.Kind = TimestampLTZ
	case p.accept("WITH", "TIME", "ZONE"):
		p.fail(fault.Invalid("no type keeps a time zone; use TIMESTAMP_LTZ, which keeps the instant"))
	}
}

// intervalUnits reads units such as DAY(2) TO SECOND(3). They are not kept: every interval is a number of seconds.
func (p *typeParser) intervalUnits() {
	if p.accept("YEAR") || p.accept("MONTH") {
		p.fail(fault.Invalid("an INTERVAL holds days to seconds; keep a number of months in an INT"))
	}
	units := []string{"DAY", "HOUR", "MINUTE", "SECOND"}
	unit := func() bool {
		i := slices.IndexFunc(units, func(unit string) bool { return p.accept(unit) })
		if i >= 0 {
			units = units[i+1:]
			p.parameter("the precision of INTERVAL", 0, MaxFractionDigits, 0)
		}
		return i >= 0
	}
	if unit() && p.accept("TO") && !unit() {
		p.expected("a smaller unit, down to SECOND")
	}
}

func (p *typeParser) members(depth int) []Member {
	closing := ")"
	if !p.accept("(") {
		p.expect("<")
		closing = ">"
	}
	var members []Member
	taken := map[string]bool{}
	for more := true; more; more = p.accept(",") {
		name, isQuoted := p.quoted("`")
		if !isQuoted {
			name = p.word("the name of a field")
		}
		p.fail(checkName(name))
		if taken[name] {
			p.fail(fault.Invalid("the ROW has two fields named %s", fault.Quote(name)))
		}
		taken[name] = true
		if len(taken) > MaxFields {
			p.fail(fault.Limit("a ROW can have at most %d fields", MaxFields))
		}
		member := Member{Name: name, Type: p.read(depth)}
		member.Comment, _ = p.quoted("'")
		if err := value.CheckText(member.Comment); err != nil {
			p.fail(fault.Invalid("the comment on %s %v", fault.Quote(name), err))
		}
		members = append(members, member)
	}
	p.expect(closing)
	return members
}
