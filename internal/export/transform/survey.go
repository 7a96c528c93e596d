package transform

import (
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/records/field"
	"github.com/sluice/sluice/internal/records/record"
)

const (
	// A survey of a page examines the first rows of each scope, and then a sample. That is enough to
	// see what most rows have in common. Every row is searched for identifiers, since a single match of one is proof.
	closeLookFirst = 100
	closeLookEvery = 10
	// namedPerScope is how many of the records that edges name are looked up, for each scope.
	namedPerScope = 8
)

// survey collects evidence of where hidden values are, from the rows that are made. It is not safe for concurrent use.
type survey struct {
	*Feed
	tallies map[Link]*tally
	// hiddenIn has, for each hidden field, the tally.among of its possible copies.
	hiddenIn []map[string]bool

	// rows counts the stream's own rows by scope. named has some of the codes that those rows name
	// otherwise, by scope, and edgeTypes the types of their edges.
	rows      map[string]int
	named     map[string][]field.Code
	edgeTypes map[string]bool
	// borrowedNames has the scopes of the records whose names those rows borrow.
	borrowedNames map[string]bool

	// foreign is set while the survey is given records that need not be the stream's, and sampling while it is given a sample.
	foreign, sampling bool
	// The rest is about the present row.
	id        string
	unchanged bool
	scope     string
	closely   bool
}

func (f *Feed) newSurvey() *survey {
	s := &survey{Feed: f, tallies: map[Link]*tally{}, rows: map[string]int{}, named: map[string][]field.Code{}, edgeTypes: map[string]bool{}, borrowedNames: map[string]bool{}}
	for range f.concealment.fields {
		s.hiddenIn = append(s.hiddenIn, map[string]bool{})
	}
	return s
}

// see looks for a row's hidden values in its codes, names and own edges.
func (s *survey) see(row *concealer, entry *record.Entry) {
	// An entry's texts share one allocation, which a tally must not keep alive.
	s.id, s.unchanged = strings.Clone(entry.ID), !row.edited
	if s.scope != row.scope {
		s.scope = strings.Clone(row.scope)
	}
	if s.scope == "" {
		return // It is the deletion of an erased record.
	}
	seen := s.rows[s.scope]
	s.closely = s.sampling || seen < closeLookFirst || seen%closeLookEvery == 0
	var further []string
	if row.codes >= 0 {
		further = row.stored[row.codes].Items()[1:] // The origin code comes first.
	}
	if !s.foreign {
		s.rows[s.scope]++
		s.seeBorrowed(row)
		for _, code := range further {
			s.noteNamed(field.Code(code))
		}
		for _, edge := range entry.Edges {
			s.noteEdge(edge.Type, edge.To)
		}
	}
	for i, secrets := range row.secrets {
		if len(secrets) == 0 {
			continue
		}
		name := row.fields[i].Name
		own := field.Code(row.stored[s.code].Text)
		if s.closely || holdsIdentifier(own.Key(), secrets) {
			s.seeCode(name, "", own, secrets)
		}
		for _, code := range further {
			s.seeCode(name, field.Codes, field.Code(code), secrets)
		}
		for _, edge := range entry.Edges {
			s.seeEdge(name, edge.Type, edge.To, edge.Properties, secrets)
		}
		s.seeNames(row, name, secrets)
	}
}

func (s *survey) noteNamed(code field.Code) {
	if known := s.named[code.Scope()]; len(known) < namedPerScope && !slices.Contains(known, code) {
		s.named[code.Scope()] = append(known, code)
	}
}

func (s *survey) noteEdge(edgeType string, other field.Code) {
	s.edgeTypes[edgeType] = true
	s.noteNamed(other)
}

func (s *survey) seeCode(hidden, via string, code field.Code, secrets []string) {
	s.count(Link{Field: hidden, Kind: LinkCode, Scope: code.Scope(), Via: via}, code.Key(), secrets)
}

func (s *survey) seeEdge(hidden, edgeType string, other field.Code, properties map[string]string, secrets []string) {
	s.seeCode(hidden, edgeType, other, secrets)
	for name, text := range properties {
		s.count(Link{Field: hidden, Kind: LinkEdgeProperty, Scope: edgeType, Name: name}, text, secrets)
	}
}

func (s *survey) seeNames(row *concealer, hidden string, secrets []string) {
	look := func(property, text string) {
		if property != hidden {
			s.count(Link{Field: hidden, Kind: LinkName, Scope: s.scope, Name: property}, text, secrets)
		}
	}
	if s.closely && row.name >= 0 && row.stored[row.name].Present {
		look(field.Name, row.stored[row.name].Text)
	}
	if row.displayName >= 0 && row.stored[row.displayName] != row.stored[row.name] {
		look(field.DisplayName, row.stored[row.displayName].Text)
	}
	if row.aliases >= 0 {
		for _, alias := range row.stored[row.aliases].Items() {
			look(field.Aliases, alias)
		}
	}
}

// count adds the present row to a link's tally.
func (s *survey) count(link Link, text string, secrets []string) {
	t := s.tallies[link]
	if t == nil {
		t = &tally{among: map[string]bool{}, holding: map[string]string{}, scope: s.scope}
		s.tallies[link] = t
	}
	t.among[s.id] = s.unchanged
	for _, secret := range secrets {
		if holds(text, secret) {
			t.hold(s.id, secret)
			// An identifier in a name is hidden in that row, which needs no link.
			t.certain = t.certain || link.Kind != LinkName && isIdentifier(secret)
		}
	}
}

// seeColumns looks for the present row's hidden values in its mapped columns, as the actions have left them.
func (s *survey) seeColumns(row *concealer, mapped []value.Value) {
	if !s.closely || s.foreign {
		return
	}
	for i, secrets := range row.secrets {
		hidden := &row.fields[i]
		if len(secrets) == 0 || !row.isHidden(hidden) {
			continue
		}
		s.hiddenIn[i][s.id] = s.unchanged
		for _, column := range row.otherColumns {
			source, text := s.mapped[column].source, mapped[column].Text
			if source.Type == value.Number {
				text = value.TrimScale(text)
			}
			// Dates and decimals are full of small numbers, so one of those has to be the whole value.
			found := slices.IndexFunc(secrets, func(secret string) bool {
				return holds(text, secret) && (!isCommon(secret) || strings.EqualFold(text, secret))
			})
			if found >= 0 && !hidden.isSubject(source.Index) {
				s.copyTally(i, source.Name).hold(s.id, secrets[found])
			}
		}
	}
}

func (s *survey) copyTally(hidden int, copied string) *tally {
	link := Link{Field: s.concealment.fields[hidden].Name, Kind: LinkCopy, Name: copied}
	if s.tallies[link] == nil {
		s.tallies[link] = &tally{among: s.hiddenIn[hidden], holding: map[string]string{}}
	}
	return s.tallies[link]
}

// identifiers has the hidden values of a row that are identifiers (see isIdentifier), by field. They are kept until the row's
// incoming edges have been read. Other values prove nothing there, as one of many edges may hold them by chance.
type identifiers struct {
	id, scope string
	byField   [][]string
}

func (s *survey) identifiersOf(row *concealer) identifiers {
	kept := identifiers{id: s.id, scope: s.scope}
	for _, secrets := range row.secrets {
		kept.byField = append(kept.byField, slices.DeleteFunc(slices.Clone(secrets), func(secret string) bool { return !isIdentifier(secret) }))
	}
	return kept
}

func (s *survey) seeIncoming(of identifiers, edges []record.IncomingEdge) {
	s.id, s.scope, s.unchanged = of.id, of.scope, false
	for _, edge := range edges {
		s.noteEdge(edge.Type, edge.From)
		s.noteNamed(edge.To) // It may be a further code, from which the edge's Id is derived.
		for i, secrets := range of.byField {
			if len(secrets) > 0 {
				s.seeEdge(s.concealment.fields[i].Name, edge.Type, edge.From, edge.Properties, secrets)
			}
		}
	}
}
