package transform

import "slices"

// linkSet is the links of a definition while a review changes them.
type linkSet []Link

func (set linkSet) hides(link Link) bool {
	return slices.ContainsFunc(set, func(other Link) bool { return other.Standing != Refuted && other.effect() == link.effect() })
}

func (set *linkSet) add(link Link) {
	if set.hides(link) {
		return
	}
	if i := slices.IndexFunc(*set, func(other Link) bool { return other.claim() == link.claim() }); i >= 0 {
		(*set)[i].Standing = ""
		return
	}
	*set = append(*set, link)
}

// refute marks a guessed link as wrong. For a code's link it also stops replacing the Ids, unless another link needs that.
func (set *linkSet) refute(claim Link) {
	(*set)[slices.IndexFunc(*set, func(other Link) bool { return other.claim() == claim })].Standing = Refuted
	*set = slices.DeleteFunc(*set, func(other Link) bool {
		return claim.Kind == LinkCode && other.Kind == LinkID && other.Field == claim.Field
	})
}
