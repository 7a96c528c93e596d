package elasticsearch

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"

	"github.com/elastic/go-elasticsearch/v8/esapi"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector"
)

// Extend implements connector.Extender. It adds fields; the server cannot change one's type.
func (t *target) Extend(ctx context.Context, container connector.Container) error {
	written, err := t.writtenIndex(ctx, container)
	if err != nil {
		return err
	}
	name := written.name
	held, err := t.layoutOf(ctx, name)
	if err != nil {
		return err
	}
	// The index also has the fields that are no longer exported.
	all, added := mapping{fields: object{}, objects: map[string]string{}}, object{}
	for path, field := range held.fields {
		all.put(path, field)
	}
	for _, column := range container.Columns {
		field, err := columnField(column)
		switch had, exists := held.fields[column.Name]; {
		case err != nil:
		case !exists:
			err, added[column.Name] = all.add(column), field
		case typeOf(had) != typeOf(field):
			err = fault.Conflict("index %q has the field %q as %s, and cannot change it to %s; give the field another name",
				container.Name, column.Name, typeOf(had), typeOf(field))
		}
		if err != nil {
			return err
		}
	}
	if len(added) == 0 {
		return nil
	}
	limit := object{"index.mapping.total_fields.limit": all.fieldLimit()}
	if err := t.change(ctx, esapi.IndicesPutSettingsRequest{Index: []string{url.PathEscape(name)}, Body: encode(limit)}); err != nil {
		return fmt.Errorf("raise the field limit of index %q: %w", name, err)
	}
	mappings := object{"properties": added}
	if written.Fields != nil {
		written.Fields = slices.AppendSeq(written.Fields, maps.Keys(added))
		mappings["_meta"] = held.restamp(written.stamp)
	}
	if err := t.putMapping(ctx, name, mappings); err != nil {
		return fmt.Errorf("add fields to index %q: %w", name, err)
	}
	return nil
}
