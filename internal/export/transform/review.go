package transform

import (
	"context"
	"maps"
	"slices"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/delivery"
	"github.com/sluice/sluice/internal/export/filter"
	"github.com/sluice/sluice/internal/records/field"
	"github.com/sluice/sluice/internal/records/record"
)

// sampleSize is how many of the records that have a hidden field are looked at.
const sampleSize = 1000

// Review returns a definition with the links that its records call for as db sees them now, and its feed.
func (c Compiler) Review(ctx context.Context, db database.Querier, d Definition) (Definition, *Feed, error) {
	// Copies are judged once the names and codes that they may be made of are hidden, which takes a second round.
	for round := 0; ; round++ {
		feed, err := c.Feed(d)
		if err != nil || feed.concealment == nil || d.Export == nil || round == 2 {
			return d, feed, err
		}
		s, err := feed.surveyOwn(ctx, db)
		if err != nil {
			return d, nil, err
		}
		links, err := s.review(ctx, db)
		if err != nil || slices.Equal(links, d.Links) {
			return d, feed, err
		}
		d.Links = links
	}
}

// guard keeps a page from going out if its rows show that more must be hidden. It updates the stream's links, which restarts its reader.
func (f *Feed) guard(ctx context.Context, s *survey) error {
	links, err := s.review(ctx, f.pool)
	if err != nil || slices.Equal(links, f.concealment.links) {
		return err
	}
	if err := f.relink(ctx, links); err != nil {
		return err
	}
	return delivery.ErrInterrupted
}

// surveyOwn looks at the stream's first records that have each hidden field.
func (f *Feed) surveyOwn(ctx context.Context, db database.Querier) (*survey, error) {
	s := f.newSurvey()
	for i, hidden := range f.concealment.fields {
		if len(s.hiddenIn[i]) >= sampleSize { // The sample for another field has covered this one too.
			continue
		}
		if err := s.sample(ctx, db, sampling{field: hidden.Name}); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// sampling asks for records that have a field. With a scope it asks for that scope's, whatever the stream's filter says.
// Without one it asks for the stream's own.
type sampling struct{ field, scope string }

func (s *survey) sample(ctx context.Context, db database.Querier, wanted sampling) error {
	selection, rules := s.selection, []filter.Node{}
	if wanted.scope != "" {
		selection.Outgoing = s.hasEdges()
		rules = append(rules, filter.Node{Field: field.OriginEntityCode, Op: filter.BeginsWith, Value: filter.Operands{wanted.scope + ":"}, CaseSensitive: true})
	} else if s.filter != nil {
		rules = append(rules, *s.filter)
	}
	if _, err := s.fields.Lookup(wanted.field); err == nil { // It is stored, and not made by an action.
		rules = append(rules, filter.Node{Field: wanted.field, Op: filter.Exists})
	}
	if narrowed, err := filter.Compile(&filter.Node{All: rules}, s.fields.Lookup); err == nil { // A filter at its limits cannot be narrowed.
		selection.Filter = narrowed
	}
	s.foreign, s.sampling = wanted.scope != "", true
	selection.Each = s.visitor()
	return record.Sample(ctx, db, selection, sampleSize)
}

// visitor returns a function that surveys an entry by making its row.
func (s *survey) visitor() func(*record.Entry) {
	rows := s.newRowMaker()
	rows.survey = s
	return func(entry *record.Entry) {
		_ = rows.fill(&connector.Row{Change: connector.Insert}, entry) // A record that would be parked has been seen all the same.
	}
}

func (f *Feed) hasEdges() bool { return f.container.Outgoing || f.container.Incoming }

// visitNamed surveys some of the records that the rows name. The stream may not select them, yet hide the field that gives their codes.
func (s *survey) visitNamed(ctx context.Context, db database.Querier) error {
	codes := slices.Concat(slices.Collect(maps.Values(s.named))...)
	if len(codes) == 0 || !s.hasEdges() {
		return nil
	}
	records, err := record.SampleNamed(ctx, db, codes)
	s.foreign, s.sampling = true, true
	visit := s.visitor()
	for _, r := range records {
		entry := s.entryOf(r)
		entry.Edges = r.Edges
		visit(entry)
	}
	return err
}

// review returns the links that the feed should have, given what has been surveyed. It reads more records only where that leaves a doubt.
func (s *survey) review(ctx context.Context, db database.Querier) ([]Link, error) {
	if err := s.visitNamed(ctx, db); err != nil {
		return nil, err
	}
	known, err := s.knownLinks(ctx, db)
	if err != nil {
		return nil, err
	}
	doubts := s.doubts(known)
	sampled := map[sampling]bool{}
	for _, link := range doubts {
		t := s.tallies[link]
		if wanted := (sampling{link.Field, t.scope}); !t.certain && !sampled[wanted] {
			sampled[wanted] = true
			if err := s.sample(ctx, db, wanted); err != nil {
				return nil, err
			}
		}
	}
	return s.decide(known, doubts), nil
}

// doubts returns the claims of the links that may have to be added, and of the guesses that may be wrong.
func (s *survey) doubts(known []Link) (doubts []Link) {
	c := s.concealment
	isKnown := func(link Link) bool {
		return slices.ContainsFunc(known, func(other Link) bool { return other.effect() == link.effect() })
	}
	for _, link := range c.links {
		if link.Standing != Guessed || isKnown(link) {
			continue
		}
		t := s.tallies[link.claim()]
		if link.Kind == LinkCopy { // Its tally is made only when a row matches.
			t = s.copyTally(slices.IndexFunc(c.fields, func(h hiddenField) bool { return h.Name == link.Field }), link.Name)
		}
		if t != nil && t.counterexamples() > len(t.holding) {
			doubts = append(doubts, link.claim())
		}
	}
	for link, t := range s.tallies {
		// Columns of flags and small numbers are often equal, and that must not cost a sample for each page.
		suggests := t.suggests() && (link.Kind != LinkCopy || t.proves())
		if suggests && !c.effects[link.effect()] && !isKnown(link) && s.matters(link) {
			doubts = append(doubts, link)
		}
	}
	slices.SortFunc(doubts, compareLinks)
	return doubts
}

// matters reports whether a link would change one of the stream's own rows that have been seen.
// One that would not is left out, so that records which the stream does not send never make it reprocess.
func (s *survey) matters(link Link) bool {
	switch link.Kind {
	case LinkCode:
		return s.rows[link.Scope] > 0 || len(s.named[link.Scope]) > 0
	case LinkName:
		return s.borrowedNames[link.Scope] || s.rows[link.Scope] > 0 && (s.concealment.name >= 0 || link.Name == field.Aliases)
	case LinkEdgeProperty:
		return s.edgeTypes[link.Scope]
	}
	return true
}

func (s *survey) decide(known, doubts []Link) []Link {
	links := linkSet(slices.Clone(s.concealment.links))
	var proven []Link
	for _, link := range doubts {
		switch t := s.tallies[link]; {
		case s.concealment.effects[link.effect()]:
			if t.refutes() {
				links.refute(link)
			}
		case t.proves():
			if t.isGuess() {
				link.Standing = Guessed
			}
			proven = append(proven, link)
		}
	}
	changesNames := slices.ContainsFunc(slices.Concat(known, proven), func(l Link) bool { return l.Kind != LinkCopy && !links.hides(l) })
	for _, link := range known {
		links.add(link)
	}
	for _, link := range proven {
		if link.Kind != LinkCopy || !changesNames {
			links.add(link)
		}
	}
	if i := slices.IndexFunc(links, func(l Link) bool { return l.Kind == LinkCode && l.Standing != Refuted && s.rows[l.Scope] > 0 }); i >= 0 {
		links.add(Link{Field: links[i].Field, Kind: LinkID})
	}
	slices.SortFunc(links, compareLinks)
	return links
}
