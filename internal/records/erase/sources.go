package erase

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/datastream/connection"
	"github.com/sluice/sluice/internal/datastream/streamlog"
	"github.com/sluice/sluice/internal/delivery"
)

// tellSources drops the record's rows that the stream's sources have parked, and lists the systems that these read.
// It also keeps sources from writing the removed rows again.
func (p *streamPurge) tellSources(ctx context.Context, d *dataStream) error {
	if len(d.makers) == 0 {
		return nil
	}
	if err := d.RememberErased(ctx, p.id); err != nil {
		return err
	}
	sources, err := p.connections.AttachedTo(ctx, p.tx, d.ID, connection.Source)
	if err != nil {
		return err
	}
	for _, source := range sources {
		if d.mayHaveHeld {
			p.copies = append(p.copies, storedCopy{Through: source.Name, Place: "the system that feeds stream " + d.name, Unreachable: inSource})
		}
		if err := p.unparkSource(ctx, d, source); err != nil {
			return fmt.Errorf("source %q: %w", source.Name, err)
		}
	}
	return nil
}

// unparkSource looks for keys in the text of parked rows, since these are as they arrived and may fit no schema.
// A row in which a key's name also occurs with another value, as in a nested object, must have one of the record's values too.
func (p *streamPurge) unparkSource(ctx context.Context, d *dataStream, source *connection.Connection) error {
	own, err := p.ownParked(ctx, source.ID)
	if err != nil {
		return err
	}
	for _, clue := range d.clues {
		names, members := memberPatterns(clue)
		choice := delivery.ParkedChoice{Args: []any{members, names, own}, Condition: `payload::text ~ all($2::text[]) and (
			regexp_replace(payload::text, array_to_string($2::text[], '|'), '', 'g') !~ all($3::text[]) or ` + streamlog.Holds(parkedText, "$4") + ")"}
		if err := delivery.ForgetParked(ctx, p.tx, source.ID, choice); err != nil {
			return err
		}
	}
	own, err = p.ownParked(ctx, source.ID)
	if len(own) > 0 {
		p.copies = append(p.copies, storedCopy{Through: source.Name, Place: "other parked rows", Unreachable: inOtherRows})
	}
	return err
}

// ownParked returns the values that a reader's parked rows have, and no other record.
func (p *streamPurge) ownParked(ctx context.Context, readerID string) ([]string, error) {
	if p.values == nil {
		return nil, nil
	}
	found, err := p.parkedValues(ctx, readerID)
	if err != nil {
		return nil, err
	}
	return p.values.own(ctx, p.tx, found)
}

// memberPatterns returns regular expressions for each of a clue's fields as a member of a JSON
// object, which may be inside a JSON string: for the member's name, and for its name and value.
func memberPatterns(clue streamlog.Clue) (names, members []string) {
	const quote, space = `\\?"`, `(\s|\\[nrt])*`
	escaped := func(text string) string {
		encoded := string(value.AppendJSONString(nil, text))
		return regexp.QuoteMeta(strings.TrimSuffix(encoded[1:], `"`))
	}
	for i, field := range clue.Fields {
		name, text := `"`+escaped(field)+quote+space+":", escaped(clue.Texts[i])
		names = append(names, name)
		members = append(members, name+space+"("+quote+text+quote+"|"+text+space+"[,}])")
	}
	return names, members
}
