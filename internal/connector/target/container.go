package target

import (
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/connector"
)

// settings are the given ones with their defaults. They were checked on save.
func (t *Target) settings() connector.Settings {
	settings, _ := t.Spec.Resolve(t.given)
	return settings
}

// use opens a connection, passes it to call, and closes it.
func (t *Target) use(ctx context.Context, call func(connector.Target) error) error {
	target, err := t.connector.Connect(ctx, t.settings())
	if err != nil {
		return err
	}
	defer target.Close()
	return call(target)
}

// probeKey is the cache key for catalog.Tx.Probe. It identifies a request and the settings that it was made with.
func (t *Target) probeKey(question ...any) string {
	return fmt.Sprintf("%q %q %#v", t.Spec.Name, t.given, question)
}

// Validate refuses a container that the target cannot hold, as Connector.Validate does.
func (t *Target) Validate(container connector.Container) error {
	if err := t.Spec.CheckMatch(container); err != nil {
		return err
	}
	return t.connector.Validate(t.settings(), container)
}

// RequireOurs refuses a container that exists and is not its owner's, or an existing table that does not suit it. A target
// that does not answer passes: delivery will ask again before it writes.
func (t *Target) RequireOurs(tx *catalog.Tx, container connector.Container) error {
	if t.Spec.Scheduled {
		return nil
	}
	err := tx.Probe(t.probeKey("inspect", container), func(ctx context.Context) error {
		return t.use(ctx, func(target connector.Target) error {
			_, err := connector.For(target, container).(connector.BatchTarget).Inspect(ctx, container)
			return err
		})
	})
	if fault.Has(err, fault.CodeConflict) {
		return err
	}
	return nil
}

// RequireFree refuses a container if a stream or connection other than ownID writes to the same place, or if RequireOurs refuses
// it.
func (t *Target) RequireFree(ctx context.Context, tx *catalog.Tx, ownID string, place uuid.UUID, container connector.Container) error {
	others, err := writersAt(ctx, tx, place, ownID)
	switch {
	case err != nil:
		return err
	case len(others) == 0:
		return t.RequireOurs(tx, container)
	case t.Spec.Scheduled:
		return fault.At(fault.Conflict("%s writes files of the same names; choose another name, "+
			"and have {ContainerName} or {StreamId} in the target's name_pattern", others[0]), "name")
	}
	return fault.At(fault.Conflict("%s %q belongs to %s; choose another name", t.Spec.ContainerKind, container.Name, others[0]), "name")
}

// writersAt returns the streams and connections that write to a place, apart from ownID.
func writersAt(ctx context.Context, tx *catalog.Tx, place uuid.UUID, ownID string) ([]*catalog.Node, error) {
	others, err := database.Collect(ctx, tx, pgx.RowToAddrOfStructByPos[catalog.Node], `select * from lineage_node
		where id in (select id from stream where place = $1 union all select id from connection where place = $1) and id <> $2`, place, ownID)
	return others, fault.Wrap(err, "look for other writers of the container")
}

// Drop removes a container, if it is its owner's. Published files stay. A failure is a fault.
func (t *Target) Drop(ctx context.Context, container connector.Container) error {
	if t.Spec.Scheduled {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	err := t.use(ctx, func(target connector.Target) error {
		return connector.For(target, container).(connector.BatchTarget).Drop(ctx, container)
	})
	if err != nil {
		return fault.Conflict("%s %q could not be dropped: %v", t.Spec.ContainerKind, container.Name, err)
	}
	return nil
}

// Place identifies where a stream's container is. Two streams with the same place would overwrite each other.
func (t *Target) Place(ctx context.Context, streamID string, container connector.Container) (_ uuid.UUID, err error) {
	name := container.Name
	if t.Spec.Scheduled {
		name, err = t.SampleFileName(ctx, streamID, container)
	}
	if container.IsExisting() { // Several streams can share such a table.
		name += "\x00" + streamID
	}
	return t.placeOf(name), err
}

func (t *Target) placeOf(name string) uuid.UUID {
	return uuid.NewSHA1(uuid.Nil, []byte(t.Spec.Name+"\x00"+t.Location+"\x00"+name))
}

// SampleFileName returns what a target that takes files would call a stream's, at a fixed time.
func (t *Target) SampleFileName(ctx context.Context, streamID string, container connector.Container) (name string, err error) {
	err = t.use(ctx, func(target connector.Target) (err error) {
		name, err = target.(connector.FileTarget).FileName(streamID, container, time.Unix(0, 0).UTC())
		return err
	})
	return name, err
}

// NextRun returns when the next file is due, or nil if the target does not take files.
func (t *Target) NextRun(ctx context.Context) (next *time.Time, err error) {
	if t.Spec.Scheduled {
		err = t.use(ctx, func(target connector.Target) error {
			next = new(target.(connector.FileTarget).NextRun(time.Now()))
			return nil
		})
	}
	return next, err
}

// RequireMayTakeOver refuses a caller who may not change the target. A take-over uses
// the target's credentials to empty what someone else has made there.
func (t *Target) RequireMayTakeOver(ctx context.Context, tx *catalog.Tx) error {
	return fault.About(access.RequireChange(ctx, tx, t.Resource()), "taking over a %s", t.Spec.ContainerKind)
}
