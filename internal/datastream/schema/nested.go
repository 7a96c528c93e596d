package schema

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/sluice/sluice/internal/base/fault"
)

// What can be wrong with a field or a member, apart from its value.
const (
	problemNull     = "is null, but its type is NOT NULL"
	problemMissing  = "is missing, but its type is NOT NULL"
	problemRepeated = "is given twice"
	problemUnknown  = "is not in the schema"
)

// rowStyle is how the members of a ROW are written.
type rowStyle int

const (
	// stored leaves null members out, so that what is stored is no larger than
	// what was sent, and is the same after the ROW gains a member.
	stored rowStyle = iota
	// shown has all members in their order, and exported all in the order of their names.
	shown
	exported
)

// maxFilledBytes bounds a value with its null members written out, which can make thousands of bytes of each {}.
const maxFilledBytes = 32 << 20

var errOverfilled = fmt.Errorf("has more than %d MiB with the null members of its rows written out", maxFilledBytes>>20)

var readers = sync.Pool{New: func() any { return new(reader) }}

// rewrite appends the JSON of a nested value, compact, with the members of a ROW in
// their order and those of a MAP sorted. Equal values so get equal texts.
func (t Type) rewrite(dst []byte, text string, style rowStyle) ([]byte, error) {
	r := readers.Get().(*reader)
	defer readers.Put(r)
	r.reset([]byte(text), text)
	r.style = style
	dst, err := r.nested(dst, &t)
	if err == nil {
		err = r.finish()
	}
	if err == nil {
		return dst, nil
	}
	if _, isMisfit := errors.AsType[*misfit](err); !isMisfit && !errors.Is(err, errOverfilled) {
		err = errors.New(r.malformed(err))
	}
	return nil, err
}

// element appends the next value as it stands within a nested one.
func (r *reader) element(dst []byte, t *Type) ([]byte, error) {
	switch {
	case r.tokens.PeekKind() == 'n':
		err := r.skipToken()
		if err == nil && t.NotNull {
			err = &misfit{problem: problemNull}
		}
		return append(dst, "null"...), err
	case t.IsNested():
		return r.nested(dst, t)
	}
	text, err := r.scalar(t)
	return t.Kind.appendScalar(dst, text), err
}

func (r *reader) nested(dst []byte, t *Type) ([]byte, error) {
	if t.Kind != Array {
		return r.object(dst, t)
	}
	err := r.open('[')
	if err != nil {
		return nil, err
	}
	dst = append(dst, '[')
	for i := 0; r.tokens.PeekKind() != ']'; i++ {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst, err = r.element(dst, t.Element)
		if err != nil {
			return nil, within(err, i)
		}
	}
	return append(dst, ']'), r.skipToken()
}

// entry is a member of an object, whose value has been appended between start and end.
type entry struct {
	name       string
	member     int // Its index, in a ROW.
	start, end int
}

// object appends the values as they come, then the object made of them, which it moves down over them.
func (r *reader) object(dst []byte, t *Type) ([]byte, error) {
	if err := r.open('{'); err != nil {
		return nil, err
	}
	start, first := len(dst), len(r.entries)
	for r.tokens.PeekKind() != '}' {
		name, err := r.name()
		if err != nil {
			return nil, err
		}
		if t.Kind == Struct {
			dst, err = r.member(dst, t, name, len(r.entries)-first)
		} else {
			dst, err = r.pair(dst, t, name)
		}
		if err != nil {
			return nil, within(err, name)
		}
	}
	entries := r.entries[first:]
	r.entries = r.entries[:first]
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Or(a.member-b.member, cmp.Compare(a.name, b.name)) })
	for i := 1; i < len(entries); i++ {
		if entries[i].name == entries[i-1].name {
			return nil, within(&misfit{problem: problemRepeated}, entries[i].name)
		}
	}

	middle := len(dst)
	dst = append(dst, '{')
	if t.Kind == Struct {
		var err error
		dst, err = r.appendMembers(dst, t, entries)
		if err != nil {
			return nil, err
		}
	} else {
		for i, e := range entries {
			dst = append(appendName(dst, e.name, i == 0), dst[e.start:e.end]...)
		}
	}
	return append(slices.Delete(dst, start, middle), '}'), r.skipToken()
}

// member reads the value of a ROW's member.
func (r *reader) member(dst []byte, t *Type, name string, likely int) ([]byte, error) {
	i, start := t.memberIndex(name, likely), len(dst)
	if i < 0 && r.ignoreUnknown {
		return dst, r.tokens.SkipValue()
	}
	if i < 0 {
		names := make([]string, len(t.Members))
		for i, member := range t.Members {
			names[i] = member.Name
		}
		return nil, &misfit{problem: problemUnknown + fault.Suggest(name, names)}
	}
	dst, err := r.element(dst, &t.Members[i].Type)
	r.entries = append(r.entries, entry{name: name, member: i, start: start, end: len(dst)})
	return dst, err
}

// pair reads the value of a MAP's key, or the count of a MULTISET's element.
func (r *reader) pair(dst []byte, t *Type, name string) ([]byte, error) {
	keyType, valueType := t.Key, t.Element
	if t.Kind == Multiset {
		keyType, valueType = t.Element, &Type{Kind: Int, NotNull: true}
	}
	key, err := keyType.Parse(name)
	if err != nil {
		return nil, misfitf("has a key that %v", err)
	}
	start := len(dst)
	dst, err = r.element(dst, valueType)
	if err != nil {
		return nil, err
	}
	if t.Kind == Multiset && (dst[start] == '0' || dst[start] == '-') {
		return nil, misfitf("has a count below 1")
	}
	r.entries = append(r.entries, entry{name: key, start: start, end: len(dst)})
	return dst, nil
}

type namedJSON struct {
	name string
	json []byte
}

var jsonNull = []byte("null")

// appendMembers writes a ROW's members from its entries, which are in the members' order.
func (r *reader) appendMembers(dst []byte, t *Type, sorted []entry) ([]byte, error) {
	if r.style != stored && len(dst) > maxFilledBytes {
		return nil, errOverfilled
	}
	start := len(dst)
	r.members = r.members[:0]
	for i := range t.Members {
		member, json := &t.Members[i], jsonNull
		if len(sorted) > 0 && sorted[0].member == i {
			json, sorted = dst[sorted[0].start:sorted[0].end], sorted[1:]
		} else if member.Type.NotNull {
			return nil, within(&misfit{problem: problemMissing}, member.Name)
		}
		if r.style != stored || string(json) != "null" {
			r.members = append(r.members, namedJSON{member.Name, json})
		}
	}
	if r.style == exported {
		slices.SortFunc(r.members, func(a, b namedJSON) int { return cmp.Compare(a.name, b.name) })
	}
	for _, member := range r.members {
		dst = append(appendName(dst, member.name, len(dst) == start), member.json...)
	}
	clear(r.members)
	return dst, nil
}
