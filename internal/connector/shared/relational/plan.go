package relational

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector"
)

// plan is what a load does to a container's tables.
type plan struct {
	load   connector.Load
	method Method
	// edits has the container's tables in order, and then the side tables that it no longer has and that are to be dropped.
	edits []Edit
}

// plan works out a load. Without a method, it chooses one.
func (s Site) plan(ctx context.Context, load connector.Load, method Method) (p plan, err error) {
	p = plan{load: load, method: method}
	tables := Tables(s.Container)
	for i, table := range tables {
		e, err := s.examine(ctx, table, i, load)
		if err != nil {
			return p, err
		}
		p.edits = append(p.edits, e)
	}
	if p.method == "" {
		p.method, err = s.chooseMethod(ctx, p)
		if err != nil {
			return p, err
		}
	}
	if p.method == Replacing && load.Difference != nil {
		p.method = Patching
	}
	for i := range p.edits {
		e := &p.edits[i]
		e.Appends = p.method == Appending && e.owned()
		e.Partial = p.method == Patching
		e.Updates = p.method == Replacing && e.Updates || e.Partial
	}
	for _, name := range s.unwanted(tables) {
		e, err := s.examine(ctx, Table{Part: Part(strings.TrimPrefix(name, s.Container.Name)), Name: name}, -1, load)
		if err != nil {
			return p, err
		}
		keepsEvents := e.HoldsEvents && !load.Replace && s.Container.Mode == connector.EventLog
		if e.Found != nil && !keepsEvents {
			p.edits = append(p.edits, e)
		}
	}
	if load.Difference != nil && !s.takesDifference(p) {
		return p, connector.ErrNeedsFullLoad
	}
	return p, s.nameCopies(ctx, p.edits)
}

// unwanted names the tables to drop: those that Sluice created for this container and that are not in wanted.
func (s Site) unwanted(wanted []Table) (names []string) {
	if s.At.Owner != s.Container.Owner && !s.Container.TakeOver {
		return nil
	}
	for _, part := range Parts {
		name := part.Of(s.Container.Name)
		if slices.Contains(s.At.Tables, name) && !slices.ContainsFunc(wanted, func(t Table) bool { return t.Part == part }) {
			names = append(names, name)
		}
	}
	return names
}

func (s Site) chooseMethod(ctx context.Context, p plan) (Method, error) {
	isLog := s.Container.Mode == connector.EventLog
	holdsEvents := slices.ContainsFunc(p.edits, func(e Edit) bool { return e.HoldsEvents })
	switch {
	case isLog && holdsEvents && !p.load.Replace:
		return Appending, nil
	case slices.ContainsFunc(p.edits, Edit.builtOn):
		return Replacing, nil
	case !p.edits[0].owned(), s.At.Method == InPlace: // Readers have no whole copy that they could go on seeing.
		return InPlace, nil
	case !isLog: // Even an empty copy is a whole one.
		return Replacing, nil
	}
	hasRows, err := s.Editor.HasRows(ctx, s.Container.Name)
	if !hasRows {
		return InPlace, err
	}
	return Replacing, err
}

// obstacles says why an edit would lose something that Sluice cannot send again.
func (s Site) obstacles(ctx context.Context, p plan, e Edit) (obstacles []string, err error) {
	if !e.owned() {
		return nil, nil
	}
	for _, rename := range e.Renames {
		if !s.Container.TakeOver {
			obstacles = append(obstacles, fmt.Sprintf(
				"column %q of table %q was added by hand; export the field under another name, rename the column, or set take_over to have it renamed to %q",
				rename.From, e.Name, rename.To))
		}
	}
	loss := s.lossOfRows(p, e)
	if loss == "" {
		return obstacles, nil
	}
	hasRows, err := s.Editor.HasRows(ctx, e.Name)
	if hasRows {
		obstacles = append(obstacles, loss)
	}
	return obstacles, err
}

// lossOfRows describes what an edit would destroy if the table has rows, or returns "".
func (s Site) lossOfRows(p plan, e Edit) string {
	const otherwise = "choose another table name, or turn keep_history off to discard them"
	switch {
	case e.Appends && !s.hasAll(e.Own, e.Key):
		return fmt.Sprintf("the rows of table %q lack the key that new ones have (%s); %s", e.Name, strings.Join(e.Key, ", "), otherwise)
	case e.Appends:
	case e.HoldsEvents && !p.load.Replace:
		return fmt.Sprintf("table %q holds events, which cannot be sent again; %s", e.Name, otherwise)
	case e.Index < 0 && len(e.Filled()) > 0:
		return fmt.Sprintf("table %q is no longer exported, and has columns that were added by hand (%s); rename the table to keep it, or drop it",
			e.Name, strings.Join(e.Filled(), ", "))
	case e.Index < 0, e.matchable, e.HoldsEvents:
	case len(e.Filled()) > 0:
		return fmt.Sprintf("the key of table %q changes, so its rows would lose their values in the columns that were added by hand (%s); "+
			"choose another table name, or drop those columns", e.Name, strings.Join(e.Filled(), ", "))
	case e.Found.Referenced:
		return fmt.Sprintf("the key of table %q changes, and a foreign key refers to its rows; choose another table name, or drop the foreign key", e.Name)
	}
	return ""
}

// check refuses a plan that has obstacles. It looks for blocking database objects only for the edits that are due now. A user
// still has time to remove those that block later edits.
func (s Site) check(ctx context.Context, p plan, due func(Edit) bool) error {
	obstacles, err := s.allObstacles(ctx, p, due)
	if err != nil || len(obstacles) == 0 {
		return err
	}
	return fault.Conflict("%s", strings.Join(obstacles, "; also, "))
}

func (s Site) allObstacles(ctx context.Context, p plan, due func(Edit) bool) (all []string, err error) {
	for _, e := range p.edits {
		obstacles, err := s.obstacles(ctx, p, e)
		if err == nil && len(obstacles) == 0 && e.Found != nil && e.Found.IsTable && due(e) {
			obstacles, err = s.Editor.Obstacles(ctx, e)
		}
		if err != nil {
			return nil, fmt.Errorf("examine table %q: %w", e.Name, err)
		}
		all = append(all, obstacles...)
	}
	return all, nil
}

func always(Edit) bool { return true }
