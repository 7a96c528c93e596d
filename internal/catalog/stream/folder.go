package stream

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog"
)

// FolderTable holds the folders.
const FolderTable catalog.Table = "folder"

// Folder groups streams. Folders do not nest.
type Folder struct {
	ID          string `json:"-"`
	Name        string `json:"name"`
	StreamCount int64  `json:"-"`
}

func (f *Folder) resource() access.Resource {
	return access.Resource{Kind: access.KindFolder, ID: f.ID, Name: f.Name}
}

func queryFolders(ctx context.Context, q database.Querier, condition string, args ...any) ([]*Folder, error) {
	found, err := database.Collect(ctx, q, pgx.RowToAddrOfStructByPos[Folder],
		"select id, name, (select count(*) from stream where folder_id = f.id) from folder f where "+condition, args...)
	return found, fault.Wrap(err, "read folders")
}

// Folders returns all folders, by name.
func (s *Service) Folders(ctx context.Context) ([]*Folder, error) {
	if err := access.MayReadStreams(ctx); err != nil {
		return nil, err
	}
	return queryFolders(ctx, s.pool, "true order by lower(name), id")
}

// CreateFolder makes an empty folder.
func (s *Service) CreateFolder(ctx context.Context, name string) (*Folder, error) {
	return catalog.Make(ctx, s.catalog, func(tx *catalog.Tx) (*Folder, error) { return createFolder(ctx, tx, name) })
}

func createFolder(ctx context.Context, tx *catalog.Tx, name string) (*Folder, error) {
	if err := access.Require(ctx, access.Streams, access.Consulted); err != nil {
		return nil, err
	}
	if err := FolderTable.CheckName(ctx, tx, name, ""); err != nil {
		return nil, err
	}
	id, err := FolderTable.NewID(ctx, tx)
	if err != nil {
		return nil, err
	}
	if _, err := tx.Exec(ctx, "insert into folder (id, name) values ($1, $2)", id, name); err != nil {
		return nil, fault.Wrap(err, "create a folder")
	}
	f := &Folder{ID: id, Name: name}
	return f, access.Created(ctx, tx, f.resource(), f)
}

// placeInFolder finds the folder that a stream names, or makes it.
func placeInFolder(ctx context.Context, tx *catalog.Tx, reference string) (id, name string, err error) {
	if reference == "" {
		return "", "", nil
	}
	f, err := catalog.Lookup(ctx, tx, FolderTable, queryFolders, reference)
	if fault.Has(err, fault.CodeNotFound) {
		f, err = createFolder(ctx, tx, reference)
		if fault.List(err) != nil {
			return "", "", fault.At(fault.Invalid("%s", fault.List(err)[0].Message), "folder")
		}
	}
	if err != nil {
		return "", "", err
	}
	return f.ID, f.Name, nil
}

// RenameFolder renames a folder.
func (s *Service) RenameFolder(ctx context.Context, reference, name string) (*Folder, error) {
	return s.changeFolder(ctx, reference, func(tx *catalog.Tx, f *Folder) error {
		if err := FolderTable.CheckName(ctx, tx, name, f.ID); err != nil {
			return err
		}
		if _, err := tx.Exec(ctx, "update folder set name = $2 where id = $1", f.ID, name); err != nil {
			return fault.Wrap(err, "rename a folder")
		}
		before := *f
		f.Name = name
		return access.Audit(ctx, tx, f.resource(), "update", before, f)
	})
}

// DeleteFolder deletes a folder and returns it. Its streams move to the root.
func (s *Service) DeleteFolder(ctx context.Context, reference string) (*Folder, error) {
	return s.changeFolder(ctx, reference, func(tx *catalog.Tx, f *Folder) error {
		if _, err := tx.Exec(ctx, "delete from folder where id = $1", f.ID); err != nil {
			return fault.Wrap(err, "delete a folder")
		}
		return access.Deleted(ctx, tx, f.resource(), f)
	})
}

func (s *Service) changeFolder(ctx context.Context, reference string, change func(*catalog.Tx, *Folder) error) (*Folder, error) {
	return catalog.Make(ctx, s.catalog, func(tx *catalog.Tx) (*Folder, error) {
		if err := access.Require(ctx, access.Streams, access.Consulted); err != nil {
			return nil, err
		}
		f, err := catalog.Lookup(ctx, tx, FolderTable, queryFolders, reference)
		if err != nil {
			return nil, err
		}
		if err := access.RequireChange(ctx, tx, f.resource()); err != nil {
			return nil, err
		}
		return f, change(tx, f)
	})
}
