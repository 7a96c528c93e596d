package model

import (
	"github.com/sluice/sluice/graph/loader"
	"github.com/sluice/sluice/internal/export/term"
)

// Term is a term among its peers.
type Term struct {
	*term.Term
	Peers *loader.Peers[*term.Term]
}

// Terms makes terms peers.
func Terms(terms ...*term.Term) []Term {
	return loader.Group(terms, func(t *term.Term, peers *loader.Peers[*term.Term]) Term { return Term{t, peers} })
}

// Filter returns the filter in the shape of a FilterInput.
func (t Term) Filter() map[string]any { return FilterObject(t.Term.Filter) }
