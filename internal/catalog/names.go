package catalog

import (
	"context"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
)

// The limits of a name and a description, in characters.
const (
	MaxName        = 200
	MaxDescription = 4000
)

// Outcome is what saving a definition did.
type Outcome string

// The outcomes.
const (
	Created   Outcome = "CREATED"
	Updated   Outcome = "UPDATED"
	Unchanged Outcome = "UNCHANGED"
)

// Table is a table of things with an id and a unique name. It is also what messages call them.
type Table string

// Reference is the SQL for the id of the row whose id or, failing that, name is the parameter.
func (t Table) Reference(parameter string) string {
	return "(select id from " + string(t) + " where " + parameter + " in (id, name) order by id = " + parameter + " desc limit 1)"
}

// Find returns the id of the row with an id or name, or a fault that suggests the nearest name.
func (t Table) Find(ctx context.Context, q database.Querier, reference string) (string, error) {
	if value.CheckText(reference) == nil {
		var id *string
		if err := q.QueryRow(ctx, "select "+t.Reference("$1"), reference).Scan(&id); err != nil {
			return "", fault.Wrap(err, "look up a name")
		}
		if id != nil {
			return *id, nil
		}
	}
	names, err := database.Collect(ctx, q, pgx.RowTo[string], "select name from "+string(t)+" order by name")
	if err != nil {
		return "", fault.Wrap(err, "look up a name")
	}
	return "", fault.NotFound("there is no %s %s%s", t, fault.Quote(reference), fault.Suggest(reference, names))
}

// Query reads the rows of a table that meet a SQL condition.
type Query[T any] func(ctx context.Context, q database.Querier, condition string, args ...any) ([]*T, error)

// Lookup returns the row with an id or name, as query reads it. It checks no access.
func Lookup[T any](ctx context.Context, q database.Querier, t Table, query Query[T], reference string) (*T, error) {
	id, err := t.Find(ctx, q, reference)
	if err != nil {
		return nil, err
	}
	found, err := query(ctx, q, "id = $1", id)
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, fault.NotFound("%s %s has been deleted", t, fault.Quote(reference))
	}
	return found[0], nil
}

// Named returns the id of the row with a name, or "".
func (t Table) Named(ctx context.Context, q database.Querier, name string) (id string, err error) {
	if value.CheckText(name) == nil {
		err = q.QueryRow(ctx, "select coalesce((select id from "+string(t)+" where name = $1), '')", name).Scan(&id)
	}
	return id, fault.Wrap(err, "look up a name")
}

// NewID returns eight hexadecimal digits that no row has as its id or name.
func (t Table) NewID(ctx context.Context, tx *Tx) (string, error) {
	for {
		id := fmt.Sprintf("%08x", tx.ids.Uint32())
		var free bool
		if err := tx.QueryRow(ctx, "select "+t.Reference("$1")+" is null", id).Scan(&free); err != nil || free {
			return id, fault.Wrap(err, "make an id")
		}
	}
}

// CheckName refuses a malformed name, and one that a row other than ownID has. The fault's path is "name".
func (t Table) CheckName(ctx context.Context, tx *Tx, name, ownID string) error {
	var problem error
	switch {
	case strings.TrimSpace(name) == "":
		problem = fault.Invalid("a %s needs a name", t)
	case utf8.RuneCountInString(name) > MaxName:
		problem = fault.Limit("a name has at most %d characters", MaxName)
	case strings.TrimSpace(name) != name || strings.ContainsFunc(name, unicode.IsControl) || !utf8.ValidString(name):
		problem = fault.Invalid("the name %s has a control character, or a space at one end", fault.Quote(name))
	default:
		id, err := t.Named(ctx, tx, name)
		if err != nil || id == "" || id == ownID {
			return err
		}
		problem = fault.Conflict("there is a %s named %q already", t, name)
	}
	return fault.At(problem, "name")
}

// CheckDescription refuses a description that cannot be stored. The fault's path is "description".
func CheckDescription(description string) error {
	if err := value.CheckText(description); err != nil {
		return fault.At(fault.Invalid("the description %v", err), "description")
	}
	if utf8.RuneCountInString(description) > MaxDescription {
		return fault.At(fault.Limit("a description has at most %d characters", MaxDescription), "description")
	}
	return nil
}

// CheckVersion refuses a save that is based on another version than the stored one. expected may be nil.
func CheckVersion(expected *int, stored int) error {
	if expected == nil || *expected == stored {
		return nil
	}
	return fault.At(fault.Conflict("this edit is based on version %d, and version %d has been saved since; load it and edit again",
		*expected, stored), "expected_version")
}
