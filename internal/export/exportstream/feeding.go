package exportstream

import (
	"context"
	"slices"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/catalog/stream"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/sink/sluicedb"
	"github.com/sluice/sluice/internal/datastream/schema"
)

// An export stream whose target has the stream connector feeds an append or change stream.

// prepareFed creates the stream that a container names, or gives it the fields that it lacks, and returns its id.
func (s *Service) prepareFed(ctx context.Context, tx *catalog.Tx, d *stream.Draft, container connector.Container) (string, error) {
	if container.Name == d.Name {
		return "", fault.At(fault.Invalid("name the append or change stream to write; it cannot have this stream's own name"), "name")
	}
	tx.RefuseCycles()
	wanted := sluicedb.SchemaOf(container)
	id, err := stream.Table.Named(ctx, tx, container.Name)
	if err != nil {
		return "", err
	}
	if id == "" {
		fed, err := s.streams.CreateIn(ctx, tx, stream.Input{Name: container.Name, Folder: d.FolderID, Data: &stream.DataSpec{Schema: wanted}})
		if err != nil {
			return "", aboutFed(err, container)
		}
		return fed.ID, nil
	}
	fed, err := stream.LookupData(ctx, tx, id)
	if err != nil {
		return "", fault.At(err, "name")
	}
	in := fed.Input()
	missing := slices.DeleteFunc(wanted.Fields, func(f schema.FieldSpec) bool {
		_, has := fed.DataLog.Schema.Field(f.Name)
		return has
	})
	if d.Moved || len(missing) > 0 {
		if err := fed.MayWrite(ctx, tx); err != nil {
			return "", err
		}
	}
	if err := sluicedb.Fits(container, fed.DataLog.Schema); err != nil || len(missing) == 0 {
		return id, aboutFed(err, container)
	}
	in.Data.Schema.Fields = append(in.Data.Schema.Fields, missing...)
	in.Data.AddsEmpty = true // The export may hide by now what it once sent under such a name.
	_, err = s.streams.Save(ctx, tx, fed, in)
	return id, aboutFed(err, container)
}

// aboutFed moves faults about the fed stream's definition to the name that chose it.
func aboutFed(err error, container connector.Container) error {
	for _, e := range fault.List(err) {
		e.Path = []string{"name"}
	}
	return fault.About(err, "stream %q", container.Name)
}

// SchemaChanged implements typedstream.Attachments. It refuses a schema that does not suit the export streams which feed its stream.
func (s *Service) SchemaChanged(ctx context.Context, tx *catalog.Tx, id string, _ bool) error {
	fed, err := stream.Lookup(ctx, tx, id)
	if err != nil {
		return err
	}
	return eachStream(ctx, tx, func(st *stream.Stream) error {
		feed, err := s.compiler.Feed(st.Definition)
		if err != nil {
			return err
		}
		for _, column := range feed.Container().Columns {
			if _, has := fed.DataLog.Schema.Field(column.Name); !has {
				return fault.Invalid("it writes the field %q", column.Name)
			}
		}
		return sluicedb.Fits(feed.Container(), fed.DataLog.Schema)
	}, "feeds_id = $1", id)
}
