package relational

import (
	"context"
	"errors"
	"fmt"

	"github.com/sluice/sluice/internal/connector"
)

// Survey implements connector.Surveyor's Survey. The site's tables need not have passed CheckTable.
func (s Site) Survey(ctx context.Context, load connector.Load) (survey connector.Survey, err error) {
	p, err := s.plan(ctx, load, "")
	if errors.Is(err, connector.ErrNeedsFullLoad) {
		load.Difference, survey.NeedsFullLoad = nil, true
		p, err = s.plan(ctx, load, "")
	}
	if err != nil {
		return survey, err
	}
	for _, e := range p.edits {
		if err := s.describe(ctx, e, &survey); err != nil {
			return survey, fmt.Errorf("count the rows of table %q: %w", e.Name, err)
		}
	}
	obstacles, err := s.allObstacles(ctx, p, func(e Edit) bool { return !e.Foreign || s.Container.TakeOver })
	survey.Obstacles = append(survey.Obstacles, obstacles...)
	return survey, err
}

func (s Site) describe(ctx context.Context, e Edit, survey *connector.Survey) (err error) {
	switch {
	case e.Found == nil:
		return nil
	case !e.Found.IsTable:
		survey.Obstacles = append(survey.Obstacles, fmt.Sprintf("%q is the name of a view, an index or the like; choose another", e.Name))
		return nil
	case e.Foreign:
		foreign := connector.Foreign{Name: e.Name, Copy: e.Copy}
		for _, column := range e.Found.Columns {
			foreign.Columns = append(foreign.Columns, column.Name)
		}
		foreign.Rows, err = s.Editor.CountRows(ctx, e.Name)
		survey.Foreign = append(survey.Foreign, foreign)
		return err
	case e.Index < 0:
		return nil
	}
	names := map[string]string{}
	for _, rename := range e.Renames {
		names[rename.To] = rename.From
		if s.Container.TakeOver {
			names[rename.To] = fmt.Sprintf("%s (renamed to %s)", rename.From, rename.To)
		}
	}
	for _, column := range e.Kept {
		name := column.Name
		if renamed, found := names[name]; found {
			name = renamed
		}
		if e.Part != Records {
			name = e.Name + "." + name
		}
		survey.KeptColumns = append(survey.KeptColumns, name)
	}
	if e.Part == Records {
		survey.Rows, err = s.Editor.CountRows(ctx, e.Name)
	}
	return err
}
