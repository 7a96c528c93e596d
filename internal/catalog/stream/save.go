package stream

import (
	"cmp"
	"context"
	"errors"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/catalog/feature"
	"github.com/sluice/sluice/internal/delivery"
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

	// declared marks a definition from a file, whose auto_select may have been acted on before.
	declared bool
	// retyped asks for the definition to take up its keys' present types.
	retyped bool
}

// input returns the definition. Saving it changes nothing.
func (st *Stream) input() Input {
	in := Input{Name: st.Name, Description: st.Description, Folder: st.FolderName, Spec: st.Definition.Spec}
	if in.Export != nil {
		in.Export = new(*in.Export)
	}
	if log := st.DataLog; log != nil {
		in.Data = &DataSpec{Schema: log.Schema.Spec(), RetentionSeconds: new(log.RetentionSeconds), Partitions: new(log.Partitions)}
	}
	return in
}

// Create saves a new stream, which sends nothing until it is started.
func (s *Service) Create(ctx context.Context, in Input) (*Stream, error) {
	return catalog.Make(ctx, s.Catalog, func(tx *catalog.Tx) (*Stream, error) { return s.CreateIn(ctx, tx, in) })
}

// Update saves what edit makes of a stream's definition. expectedVersion may be nil.
func (s *Service) Update(ctx context.Context, reference string, expectedVersion *int, edit func(*Input) error) (*Stream, error) {
	return s.change(ctx, reference, func(tx *catalog.Tx, old *Stream) error { return s.edit(ctx, tx, old, expectedVersion, edit) })
}

func (s *Service) edit(ctx context.Context, tx *catalog.Tx, old *Stream, expectedVersion *int, edit func(*Input) error) error {
	in := old.input()
	if err := errors.Join(catalog.CheckVersion(expectedVersion, old.Version), edit(&in)); err != nil {
		return err
	}
	_, err := s.update(ctx, tx, old, in)
	return err
}

// Apply creates or updates the stream with the input's name, as part of a larger change.
func (s *Service) Apply(ctx context.Context, tx *catalog.Tx, in Input) (*Stream, catalog.Outcome, error) {
	in.declared = true
	id, err := Table.Named(ctx, tx, in.Name)
	if err != nil {
		return nil, "", err
	}
	if id == "" {
		st, err := s.CreateIn(ctx, tx, in)
		return st, catalog.Created, err
	}
	old, err := forChange(ctx, tx, id)
	if err != nil {
		return nil, "", err
	}
	outcome, err := s.update(ctx, tx, old, in)
	if err != nil {
		return nil, "", err
	}
	st, err := lookup(ctx, tx, id)
	return st, outcome, err
}

// Duplicate makes a stream with another's filter and actions. name may be "".
func (s *Service) Duplicate(ctx context.Context, reference, name string) (*Stream, error) {
	return catalog.Make(ctx, s.Catalog, func(tx *catalog.Tx) (*Stream, error) {
		if err := access.Require(ctx, access.Streams, access.Consulted); err != nil {
			return nil, err
		}
		if err := feature.Require(ctx, tx, feature.DuplicateActions); err != nil {
			return nil, err
		}
		original, err := lookup(ctx, tx, reference)
		if err != nil {
			return nil, err
		}
		if original.Type != Export {
			return nil, fault.Conflict("%q is not an export stream; clone it instead", original.Name)
		}
		in := original.input()
		if in.Name, in.Export = name, nil; name == "" {
			in.Name = original.Name + "_duplicate"
		}
		return s.CreateIn(ctx, tx, in)
	})
}

// Delete stops a stream, deletes it and returns it. With dropData it first
// drops its container; if that fails, the stream stays, stopped.
func (s *Service) Delete(ctx context.Context, reference string, dropData bool) (*Stream, error) {
	st, err := forChange(ctx, s.Pool, reference)
	if err != nil {
		return nil, err
	}
	if st.Type == Export && (st.Status == Streaming || st.Status == Paused) {
		if st, err = s.Stop(ctx, st.ID); err != nil {
			return nil, err
		}
	}
	if err := s.leave(ctx, st, dropData); err != nil {
		return nil, err
	}
	return catalog.Make(ctx, s.Catalog, func(tx *catalog.Tx) (*Stream, error) {
		if st.DataLog != nil {
			if err := dropLog(ctx, tx, st); err != nil {
				return nil, err
			}
		}
		if _, err := tx.Exec(ctx, "delete from stream where id = $1", st.ID); err != nil {
			return nil, err
		}
		if err := s.Engine.Remove(ctx, tx, st.ID); err != nil {
			return nil, err
		}
		return st, access.Deleted(ctx, tx, st.Resource(), st.input())
	})
}

// leave tidies up the container that st's definition names, and with dropData drops it.
func (s *Service) leave(ctx context.Context, st *Stream, dropData bool) error {
	if !dropData {
		return s.Engine.AwaitTidy(ctx, st.ID)
	}
	t, err := s.targetOf(ctx, s.Pool, st)
	if err != nil || t == nil {
		return err
	}
	feed, err := s.Compiler.Feed(st.Definition)
	if err != nil {
		return err
	}
	return s.drop(ctx, st, t, feed.Container())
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
	d, err := s.draft(ctx, tx, blank, in)
	if err != nil {
		return nil, err
	}
	if d.DataLog != nil {
		err = errors.Join(s.Engine.Add(ctx, tx, id, delivery.RoleReceiver), d.DataLog.Save(ctx, tx))
	} else {
		err = s.Engine.Add(ctx, tx, id, delivery.RoleSink)
	}
	if err != nil {
		return nil, err
	}
	_, err = tx.Exec(ctx, `insert into stream (id, name, type, description, folder_id, definition, target_id, place, feeds_id, status)
		values ($1, $2, $3, $4, nullif($5, ''), $6, nullif($7, ''), $8, nullif($9, ''), $10)`,
		id, d.Name, d.Type, d.Description, d.FolderID, d.Definition, d.TargetID(), d.place, d.feedsID, d.Status)
	if err != nil {
		return nil, err
	}
	if err := access.Created(ctx, tx, d.Resource(), d.input()); err != nil {
		return nil, err
	}
	if err := keepDefinition(ctx, tx, id, d.DataLog); err != nil {
		return nil, err
	}
	return lookup(ctx, tx, id)
}

func (s *Service) update(ctx context.Context, tx *catalog.Tx, old *Stream, in Input) (catalog.Outcome, error) {
	d, err := s.draft(ctx, tx, old, in)
	if err != nil {
		return "", err
	}
	if d.Name == old.Name && d.Description == old.Description && d.FolderID == old.FolderID && catalog.Same(d.Definition, old.Definition) && catalog.Same(d.DataLog, old.DataLog) {
		return catalog.Unchanged, nil
	}
	_, err = tx.Exec(ctx, `update stream set name = $2, description = $3, folder_id = nullif($4, ''), definition = $5, target_id = nullif($6, ''),
		place = $7, feeds_id = nullif($8, ''), type = $9, version = version + 1, updated_at = now() where id = $1`,
		d.ID, d.Name, d.Description, d.FolderID, d.Definition, d.TargetID(), d.place, d.feedsID, d.Type)
	if err != nil {
		return "", err
	}
	if err := access.Audit(ctx, tx, d.Resource(), "update", old.input(), d.input()); err != nil {
		return "", err
	}
	if err := keepDefinition(ctx, tx, d.ID, d.DataLog); err != nil {
		return "", err
	}
	if d.DataLog != nil {
		return catalog.Updated, s.updateData(ctx, tx, old, d)
	}
	if err := s.refuseUnaskedLoss(ctx, tx, old, d, in); err != nil {
		return "", err
	}
	if d.moved {
		tx.AfterCommit(func(ctx context.Context) error {
			return fault.About(s.leave(ctx, old, in.DropOldData), "the edit is saved, but")
		})
	}
	return catalog.Updated, s.afterEdit(ctx, tx, old, d)
}
