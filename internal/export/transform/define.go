package transform

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/records/field"
	"github.com/sluice/sluice/internal/records/record"
)

// Compiler compiles definitions.
type Compiler struct {
	Store *record.Store
	// HashKey is the key of the hash action.
	HashKey []byte
	// Pool is the store's database.
	Pool database.Querier
	// Relink, if set, makes feeds fit for delivery: they look at each page for hidden values that it would give away.
	// They then call Relink with the links that their definition needs, and fail with delivery.ErrInterrupted.
	Relink func(ctx context.Context, d Definition, links []Link) error
}

// Define checks a spec against the fields that exist and the connector that it
// sends to, and fills in its defaults. Faults have their paths in the spec.
// Of the links that the stream has so far, it keeps those whose fields are still hidden.
func (c Compiler) Define(spec Spec, owner string, links []Link, fields *field.Catalog, target connector.Spec) (Definition, *Feed, error) {
	d := Definition{Spec: spec, Owner: owner, Links: links, EdgeChanges: target.EdgeChanges}
	if spec.Export != nil {
		d.Export = new(*spec.Export)
		if err := d.Export.complete(target); err != nil {
			return d, nil, fault.At(err, "export")
		}
	}
	feed, err := c.compile(d, fields)
	if err != nil {
		return d, nil, err
	}
	if err := feed.checkMaskedTypes(); err != nil {
		return d, nil, fault.At(err, "export")
	}
	d.Links = nil
	if feed.concealment != nil {
		d.Links = feed.concealment.links
	}
	if feed.selection.Filter.IsEmpty() {
		d.Filter, feed.filter = nil, nil
	}
	if d.Export != nil {
		d.Export.Mappings = slices.Clone(d.Export.Mappings)
		for i, column := range feed.mapped {
			d.Export.Mappings[i].Source, d.Export.Mappings[i].Name = column.source.Name, new(column.Name)
		}
	}
	d.Keys = slices.DeleteFunc(feed.Fields(), func(f field.Field) bool { return !f.IsKey() })
	return d, feed, nil
}

// checkMaskedTypes refuses a mapping whose type no masked or hashed value has, as it would park each record that has one.
func (f *Feed) checkMaskedTypes() error {
	masked := map[int]bool{}
	for _, a := range f.actions {
		masked[f.slotNamed(cmp.Or(a.To, a.Field))] = f.hides(a, masked)
	}
	var faults []error
	for i, column := range f.mapped {
		if masked[column.source.Index] && column.source.Type == value.Text && column.Type != value.Text && column.Type != value.JSON {
			err := fault.Invalid("%s is masked or hashed, which gives text and no value of type %s; leave the type out, or make it text", column.source.Name, column.Type)
			faults = append(faults, fault.At(err, "mappings", i, "type"))
		}
	}
	return errors.Join(faults...)
}

// Fields returns the stored fields that the feed reads, by name. A related field comes with the one that it borrows.
func (f *Feed) Fields() []field.Field {
	var fields []field.Field
	for _, read := range slices.Concat(f.selection.Filter.Fields(), f.stored) {
		if read != field.Now {
			fields = append(fields, read, read.Far())
		}
	}
	slices.SortFunc(fields, func(a, b field.Field) int { return cmp.Compare(a.Name, b.Name) })
	return slices.Compact(fields)
}

// Feed compiles a definition that Define has made.
func (c Compiler) Feed(d Definition) (*Feed, error) { return c.compile(d, field.NewCatalog(d.Keys...)) }

// complete gives the configuration its defaults and one spelling, so that equal ones compare equal.
func (c *Config) complete(target connector.Spec) error {
	faults := []error{c.completeMatch()}
	c.Mode = connector.Mode(strings.ToLower(string(cmp.Or(c.Mode, target.Modes[0]))))
	if !slices.Contains(target.Modes, c.Mode) {
		modes := string(target.Modes[0])
		for _, mode := range target.Modes[1:] {
			modes += " or " + string(mode)
		}
		faults = append(faults, fault.At(fault.Invalid("the %s connector has no mode %s; use %s", target.Name, fault.Quote(string(c.Mode)), modes), "mode"))
	}

	given := c.Edges
	c.Edges = nil
	for i, direction := range given {
		direction = Direction(strings.ToLower(string(direction)))
		if direction != Outgoing && direction != Incoming {
			faults = append(faults, fault.At(fault.Invalid("edges are outgoing (from this record) or incoming (to this record), not %s",
				fault.Quote(string(direction))), "edges", i))
		}
		c.Edges = append(c.Edges, direction)
	}
	slices.Sort(c.Edges)
	c.Edges = slices.Compact(c.Edges)

	var builtins []string // Without the event columns, by which a receiver orders events and knows a repeat.
	for _, column := range connector.BuiltinColumns(connector.Synchronized) {
		builtins = append(builtins, column.Name)
	}
	for i, name := range c.Omit {
		if !target.OptionalBuiltins {
			return fault.At(fault.Invalid("the %s connector needs all built-in columns", target.Name), "omit")
		}
		if !slices.Contains(builtins, name) {
			faults = append(faults, fault.At(fault.Invalid("%s is none of the columns that can be left out: %s", fault.Quote(name), strings.Join(builtins, ", ")), "omit", i))
		}
	}
	c.Omit = slices.Compact(slices.Sorted(slices.Values(c.Omit)))

	if !c.DiscardsHistory() || c.Mode != connector.EventLog {
		c.KeepHistory = nil
	}
	return errors.Join(faults...)
}
