package stream

import (
	"cmp"
	"context"
	"errors"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/datastream/schema"
	"github.com/sluice/sluice/internal/export/filter"
	"github.com/sluice/sluice/internal/export/transform"
)

// Input is a whole definition.
type Input struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// Folder is a name or id, or "" for the root. An unknown name creates the folder.
	Folder string `json:"folder"`
	// Type may be left out, as it follows from Data.
	Type Type `json:"-"`
	// Spec is an export stream's, and Data any other's.
	transform.Spec
	Data *DataSpec `json:"data,omitempty"`

	// DropOldData drops the container that the edit leaves.
	DropOldData bool `json:"-"`

	// Declared marks a definition from a file, whose auto_select may have been acted on before.
	Declared bool `json:"-"`
	// Retyped asks for the definition to take up its keys' present types.
	Retyped bool `json:"-"`
}

// Input returns the definition. Saving it changes nothing.
func (st *Stream) Input() Input {
	in := Input{Name: st.Name, Description: st.Description, Folder: st.FolderName, Spec: st.Definition.AsWritten()}
	if in.Export != nil {
		in.Export = new(*in.Export)
	}
	if log := st.DataLog; log != nil {
		in.Data = &DataSpec{Schema: log.Schema.Spec(), RetentionSeconds: new(log.RetentionSeconds), Partitions: new(log.Partitions)}
	}
	return in
}

// audited is the definition for the audit log. Its terms are written out, so that an edit of one shows.
func (st *Stream) audited() Input {
	in := st.Input()
	in.Spec = st.Definition.Spec
	return in
}

// Create saves a new stream, which sends nothing until it is started.
func (s *Service) Create(ctx context.Context, in Input) (*Stream, error) {
	return catalog.Make(ctx, s.catalog, func(tx *catalog.Tx) (*Stream, error) { return s.CreateIn(ctx, tx, in) })
}

// Update saves what edit makes of a stream's definition. expectedVersion may be nil.
func (s *Service) Update(ctx context.Context, reference string, expectedVersion *int, edit func(*Input) error) (*Stream, error) {
	return s.Change(ctx, reference, func(tx *catalog.Tx, old *Stream) error { return s.Edit(ctx, tx, old, expectedVersion, edit) })
}

// Edit saves what edit makes of a stream's definition, as Save does.
func (s *Service) Edit(ctx context.Context, tx *catalog.Tx, old *Stream, expectedVersion *int, edit func(*Input) error) error {
	in := old.Input()
	if err := errors.Join(catalog.CheckVersion(expectedVersion, old.Version), edit(&in)); err != nil {
		return err
	}
	_, err := s.Save(ctx, tx, old, in)
	return err
}

// Apply creates or updates the stream with the input's name, as part of a larger change.
func (s *Service) Apply(ctx context.Context, tx *catalog.Tx, in Input) (*Stream, catalog.Outcome, error) {
	in.Declared = true
	id, err := Table.Named(ctx, tx, in.Name)
	if err != nil {
		return nil, "", err
	}
	if id == "" {
		st, err := s.CreateIn(ctx, tx, in)
		return st, catalog.Created, err
	}
	old, err := ForChange(ctx, tx, id)
	if err != nil {
		return nil, "", err
	}
	outcome, err := s.Save(ctx, tx, old, in)
	if err != nil {
		return nil, "", err
	}
	st, err := Lookup(ctx, tx, id)
	return st, outcome, err
}

// Delete stops a stream, deletes it and returns it. With dropData it first
// drops its container; if that fails, the stream stays, stopped.
func (s *Service) Delete(ctx context.Context, reference string, dropData bool) (*Stream, error) {
	st, err := ForChange(ctx, s.pool, reference)
	if err != nil {
		return nil, err
	}
	if err := s.kindOf(st).Retire(ctx, st, dropData); err != nil {
		return nil, err
	}
	return catalog.Make(ctx, s.catalog, func(tx *catalog.Tx) (*Stream, error) {
		st, err := Lookup(ctx, tx, st.ID)
		if err != nil {
			return nil, err
		}
		if err := s.kindOf(st).Deleted(ctx, tx, st); err != nil {
			return nil, err
		}
		if _, err := tx.Exec(ctx, "delete from stream where id = $1", st.ID); err != nil {
			return nil, fault.Wrap(err, "delete a stream")
		}
		if err := s.controls.Remove(ctx, tx, st.ID); err != nil {
			return nil, err
		}
		return st, access.Deleted(ctx, tx, st.Resource(), st.audited())
	})
}

// CreateIn is Create as part of a larger change.
func (s *Service) CreateIn(ctx context.Context, tx *catalog.Tx, in Input) (*Stream, error) {
	if err := access.Require(ctx, access.Streams, access.Consulted); err != nil {
		return nil, err
	}
	id, err := Table.NewID(ctx, tx)
	if err != nil {
		return nil, err
	}
	blank := &Stream{ID: id, Type: cmp.Or(in.Type, Export), Status: New}
	if in.Type == "" && in.Data != nil {
		blank.Type = Append
	}
	d, err := s.Draft(ctx, tx, blank, in)
	if err != nil {
		return nil, err
	}
	if err := s.kindOf(blank).Created(ctx, tx, d); err != nil {
		return nil, err
	}
	_, err = tx.Exec(ctx, `insert into stream (id, name, type, description, folder_id, definition, target_id, place, feeds_id, status, term_ids)
		values ($1, $2, $3, $4, nullif($5, ''), $6, nullif($7, ''), $8, nullif($9, ''), $10, $11)`,
		id, d.Name, d.Type, d.Description, d.FolderID, d.Definition, d.TargetID(), d.Place, d.FeedsID, d.Status, filter.TermIDs(d.Definition.Terms()))
	if err != nil {
		return nil, fault.Wrap(err, "store a new stream")
	}
	if err := access.Created(ctx, tx, d.Resource(), d.audited()); err != nil {
		return nil, err
	}
	if err := keepDefinition(ctx, tx, id, d.DataLog); err != nil {
		return nil, err
	}
	return Lookup(ctx, tx, id)
}

// Save gives a stream a whole new definition, as part of a larger change. The caller checks access to the stream.
func (s *Service) Save(ctx context.Context, tx *catalog.Tx, old *Stream, in Input) (catalog.Outcome, error) {
	d, err := s.Draft(ctx, tx, old, in)
	if err != nil {
		return "", err
	}
	if d.Name == old.Name && d.Description == old.Description && d.FolderID == old.FolderID && catalog.Same(d.Definition, old.Definition) && catalog.Same(d.DataLog, old.DataLog) {
		return catalog.Unchanged, nil
	}
	_, err = tx.Exec(ctx, `update stream set name = $2, description = $3, folder_id = nullif($4, ''), definition = $5, target_id = nullif($6, ''),
		place = $7, feeds_id = nullif($8, ''), type = $9, term_ids = $10, version = version + 1, updated_at = now() where id = $1`,
		d.ID, d.Name, d.Description, d.FolderID, d.Definition, d.TargetID(), d.Place, d.FeedsID, d.Type, filter.TermIDs(d.Definition.Terms()))
	if err != nil {
		return "", fault.Wrap(err, "store a stream")
	}
	if err := access.Audit(ctx, tx, d.Resource(), "update", old.audited(), d.audited()); err != nil {
		return "", err
	}
	if err := keepDefinition(ctx, tx, d.ID, d.DataLog); err != nil {
		return "", err
	}
	return catalog.Updated, s.kindOf(old).Updated(ctx, tx, old, d, in)
}

// DataSpec is what a user says about an append or change stream. Nil stands for a default.
type DataSpec struct {
	Schema           schema.Spec `json:"schema"`
	RetentionSeconds *int64      `json:"retention_seconds"`
	Partitions       *int        `json:"partitions"`

	// AddsEmpty keeps a field that is added from getting back the values that were once stored under its name.
	AddsEmpty bool `json:"-"`
}
