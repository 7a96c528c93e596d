package transform

import (
	"context"
	"slices"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/export/action"
	"github.com/sluice/sluice/internal/records/field"
	"github.com/sluice/sluice/internal/records/record"
)

// knownLinks returns the links that need no evidence: those that follow from the actions, and from what imports and sinks have said.
func (s *survey) knownLinks(ctx context.Context, db database.Querier) ([]Link, error) {
	links := slices.Concat(s.linksOfHiddenCodes(), s.linksOfCopyActions(), s.linksOfBorrowedCopies())
	var keys []string
	for _, hidden := range s.concealment.fields {
		keys = append(keys, hidden.Far().Name)
	}
	roles, err := record.RolesOf(ctx, db, keys)
	for _, hidden := range s.concealment.fields {
		for _, role := range roles {
			link := Link{Field: hidden.Name, Kind: LinkCode, Scope: role.Scope}
			if role.Role == record.RoleName {
				link.Kind, link.Name = LinkName, field.Name
			}
			if role.Key == hidden.Far().Name && s.matters(link) && (role.Role != record.RoleEdge || s.hasEdges()) {
				links = append(links, link)
			}
		}
	}
	return links, err
}

func writes(actions []action.Action, name string) bool {
	return slices.ContainsFunc(actions, func(a action.Action) bool { return a.Writes(name) })
}

// linksOfHiddenCodes completes an action on OriginEntityCode or Codes, as the Id and the edges would give the code away.
func (f *Feed) linksOfHiddenCodes() (links []Link) {
	c := f.concealment
	if c.field(field.OriginEntityCode) != nil {
		links = append(links, Link{Field: field.OriginEntityCode, Kind: LinkID})
		if f.hasEdges() || c.codes >= 0 {
			links = append(links, Link{Field: field.OriginEntityCode, Kind: LinkCode})
		}
	}
	if c.field(field.Codes) != nil {
		links = append(links, Link{Field: field.Codes, Kind: LinkID}, Link{Field: field.Codes, Kind: LinkCode})
	}
	return links
}

// linksOfCopyActions finds the mapped fields that copy_value fills before its source is hidden, and that nothing changes afterwards.
func (f *Feed) linksOfCopyActions() (links []Link) {
	for i, a := range f.actions {
		hidden := f.concealment.field(a.Field)
		if a.Type != action.CopyValue || a.When != nil || hidden == nil || hidden.hidings[0].Step < i || writes(f.actions[i+1:], a.To) {
			continue
		}
		for _, column := range f.concealment.otherColumns {
			if name := f.mapped[column].source.Name; field.Fold(name) == field.Fold(a.To) {
				links = append(links, Link{Field: hidden.Name, Kind: LinkCopy, Name: name})
			}
		}
	}
	return links
}
