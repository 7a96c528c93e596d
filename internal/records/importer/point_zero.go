package importer

import (
	"context"
	"fmt"
	"strings"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/records/field"
)

func endsInPointZero(text string) bool {
	return strings.HasSuffix(text, ".0") && strings.TrimLeft(text, "0123456789") == ".0"
}

// checkPointZeros refuses a text column in which 42.0 names no record while 42 would. Programs
// that take whole numbers for floats write such files. A column that an option declares as text is taken as it is.
func (j *job) checkPointZeros(ctx context.Context) error {
	for _, c := range j.columns {
		batch := c.pointZeros
		c.pointZeros = nil
		if len(batch) == 0 {
			continue
		}
		var scopes []string
		if c.keyPart > 0 && len(j.Key) == 1 {
			scopes = append(scopes, j.recipe().Scope())
		}
		for _, far := range c.farEnds {
			scopes = append(scopes, far.FarScope)
		}
		for _, scope := range scopes {
			meant, err := j.meantWithoutPointZero(ctx, codesIn(scope, batch))
			if err != nil {
				return fmt.Errorf("look up the records that column %s names: %w", fault.Quote(c.column), err)
			}
			if meant == "" {
				continue
			}
			asInteger := "run " + setTypeCommand(c.key.Name, value.Integer)
			if c.isNew {
				asInteger = "pass --column-type " + shellWord(c.column+"=integer")
			}
			return fault.Conflict("nothing was stored, as column %s has %s.0, which as text does not name the record %s; if it should, %s, and otherwise pass --column-type %s",
				fault.Quote(c.column), meant.Key(), meant, asInteger, shellWord(c.column+"=text"))
		}
	}
	return nil
}

// meantWithoutPointZero returns a record that exists under one of the codes less its .0, but not under the code itself. It returns "" if none does.
func (j *job) meantWithoutPointZero(ctx context.Context, codes []field.Code) (field.Code, error) {
	shortened, err := j.store.Missing(ctx, codes)
	if err != nil {
		return "", err
	}
	for i, code := range shortened {
		shortened[i] = field.Code(strings.TrimSuffix(string(code), ".0"))
	}
	missing, err := j.store.Missing(ctx, shortened)
	if err != nil {
		return "", err
	}
	for i, code := range shortened { // Both lists are in the same order.
		if i == len(missing) || missing[i] != code {
			return code, nil
		}
	}
	return "", nil
}
