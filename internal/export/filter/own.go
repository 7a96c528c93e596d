package filter

import (
	"slices"

	"github.com/sluice/sluice/internal/records/field"
)

// Own returns the filter without its rules on related fields and on time. It passes each record that could pass f,
// whatever the other records hold and whatever time it is.
func (f *Filter) Own() *Filter {
	own := &Filter{root: ownPart(f.root)}
	eachRule(own.root, func(r *rule) {
		if !slices.Contains(own.fields, r.source) {
			own.fields = append(own.fields, r.source)
		}
	})
	return own
}

// IsOwn reports whether a record's own version is all that the verdict depends on.
func (f *Filter) IsOwn() bool {
	return !slices.ContainsFunc(f.fields, func(read field.Field) bool { return read.IsRelated() || read == field.Now })
}

func (r *rule) isOwn() bool { return !r.source.IsRelated() && r.op.family != timing }

// ownPart returns nil for a condition that always passes.
func ownPart(c condition) condition {
	switch c := c.(type) {
	case *rule:
		if c.isOwn() {
			return c
		}
	case *group:
		kept := &group{any: c.any}
		for _, member := range c.members {
			part := ownPart(member)
			if part == nil && c.any {
				return nil
			}
			if part != nil {
				kept.members = append(kept.members, part)
			}
		}
		if kept.members != nil {
			return kept
		}
	}
	return nil
}

func eachRule(c condition, visit func(*rule)) {
	switch c := c.(type) {
	case *rule:
		visit(c)
	case *group:
		for _, member := range c.members {
			eachRule(member, visit)
		}
	case *disagreement:
		eachRule(&group{members: slices.Concat(c[0], c[1])}, visit)
	}
}
