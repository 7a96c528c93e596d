package connection

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/catalog/stream"
	"github.com/sluice/sluice/internal/connector/source"
	"github.com/sluice/sluice/internal/datastream/schema"
)

// Input is a whole definition. A secret that Properties leaves out is kept while the address stays; an empty one is removed.
type Input struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// Type may be "" if the connector goes only one way, and Connector if Target is set.
	Type       Type              `json:"type"`
	Connector  string            `json:"connector"`
	Properties map[string]string `json:"properties"`
	// Target is an export target's id or name, or "".
	Target string `json:"target,omitempty"`
	// Streams is empty for a stream that is created with the connection: NewStream, or one with the connection's name.
	Streams   []Mapping     `json:"streams"`
	NewStream *stream.Input `json:"-"`
	// Schema is that of a new stream, or one that the stream must match. It may be nil.
	Schema *schema.Spec `json:"-"`
}

// Saved is a connection with what saving it did.
type Saved struct {
	*Connection
	Outcome catalog.Outcome
	// Notices say what was accepted and has no effect.
	Notices []string
}

// input returns the definition without secrets. Saving it changes nothing.
func (c *Connection) input() Input {
	return Input{
		Name: c.Name, Description: c.Description, Type: c.Connector.Type, Connector: c.Connector.Name,
		Properties: c.shown().Properties, Target: c.TargetID, Streams: slices.Clone(c.Streams),
	}
}

// audited is the definition for the audit log, which needs no claim on targets to read.
func (c *Connection) audited() Input {
	in := c.input()
	for name := range in.Properties {
		if c.hasOutsideSettings() && !slices.Contains(c.Connector.own, name) {
			in.Properties[name] = "(set)"
		}
	}
	return in
}

// Create saves a new connection, which does nothing until it is activated.
func (s *Service) Create(ctx context.Context, in Input) (*Saved, error) {
	return catalog.Make(ctx, s.catalog, func(tx *catalog.Tx) (*Saved, error) { return s.put(ctx, tx, nil, in) })
}

// Update adds properties to a connection's definition, lets edit change it, and saves it. expectedVersion may be nil.
func (s *Service) Update(ctx context.Context, reference string, expectedVersion *int, properties map[string]string, edit func(*Input)) (*Saved, error) {
	return catalog.Make(ctx, s.catalog, func(tx *catalog.Tx) (*Saved, error) {
		old, err := s.forChange(ctx, tx, reference)
		if err != nil {
			return nil, err
		}
		respelt, notices, err := old.Connector.respell(properties)
		if err := errors.Join(catalog.CheckVersion(expectedVersion, old.Version), err); err != nil {
			return nil, err
		}
		in := old.input()
		maps.Copy(in.Properties, respelt)
		edit(&in)
		saved, err := s.put(ctx, tx, old, in)
		if err == nil {
			saved.Notices = append(notices, saved.Notices...)
		}
		return saved, err
	})
}

// Apply creates or updates the connection with the input's name, as part of a larger change.
func (s *Service) Apply(ctx context.Context, tx *catalog.Tx, in Input) (*Saved, error) {
	id, err := Table.Named(ctx, tx, in.Name)
	if err != nil {
		return nil, err
	}
	var old *Connection
	if id != "" {
		old, err = s.forChange(ctx, tx, id)
		if err != nil {
			return nil, err
		}
		if len(in.Streams) == 0 {
			in.Streams = old.Streams
		}
	}
	return s.put(ctx, tx, old, in)
}

// put saves a connection. old is nil for a new one.
func (s *Service) put(ctx context.Context, tx *catalog.Tx, old *Connection, in Input) (*Saved, error) {
	if err := access.Require(ctx, access.Streams, access.Consulted); err != nil {
		return nil, err
	}
	saved, err := s.draft(ctx, tx, old, in)
	if err != nil {
		return nil, err
	}
	c := saved.Connection
	if old != nil && c.Name == old.Name && c.Description == old.Description && !c.isReconfigured(old) {
		return &Saved{Connection: old, Outcome: catalog.Unchanged, Notices: saved.Notices}, nil
	}
	tx.RefuseCycles()
	if old == nil {
		saved.Outcome, err = catalog.Created, s.controls.Add(ctx, tx, c.ID, c.Connector.role())
		err = errors.Join(err, s.store(ctx, tx, c), access.Created(ctx, tx, c.Resource(), c.audited()))
	} else {
		saved.Outcome, err = catalog.Updated, s.store(ctx, tx, c)
		err = errors.Join(err, access.Audit(ctx, tx, c.Resource(), "update", old.audited(), c.audited()))
	}
	if err != nil {
		return nil, err
	}
	saved.Connection, err = s.lookup(ctx, tx, c.ID)
	if err != nil || old == nil || !c.isReconfigured(old) {
		return saved, err
	}
	notices, err := s.repeatNotices(ctx, tx, old, saved.Connection)
	saved.Notices = append(saved.Notices, notices...)
	return saved, errors.Join(err, s.afterEdit(ctx, tx, old, saved.Connection))
}

// repeatNotices warns of the append streams that an edit makes a source fill a second time.
func (s *Service) repeatNotices(ctx context.Context, tx *catalog.Tx, old, c *Connection) (notices []string, err error) {
	if _, repeats := c.Connector.source.(source.Waiter); !repeats || c.place == old.place {
		return nil, nil
	}
	progress, err := s.flows.Progress(ctx, tx, &c.Flow)
	if err != nil || progress.Exported == 0 {
		return nil, err
	}
	for _, mapping := range c.Streams {
		st, err := stream.LookupData(ctx, tx, mapping.Stream)
		if err != nil {
			return nil, err
		}
		if st.Type == stream.Append && slices.ContainsFunc(old.Streams, mapping.equals) {
			notices = append(notices, fmt.Sprintf("The connection starts anew. Append stream %q keeps its records, and gets those that are read again twice.", st.Name))
		}
	}
	return notices, nil
}

// isReconfigured reports whether the connection differs from its older self in more than its name and description.
func (c *Connection) isReconfigured(old *Connection) bool {
	return c.TargetID != old.TargetID || !catalog.Same(c.settings, old.settings) || !catalog.Same(c.Streams, old.Streams)
}

func (s *Service) store(ctx context.Context, tx *catalog.Tx, c *Connection) error {
	sealed, err := tx.Seal(ctx, s.box, catalog.JSON(c.settings))
	if err != nil {
		return err
	}
	batch := &pgx.Batch{}
	batch.Queue(`insert into connection as c (id, name, description, settings, target_id, place, type, connector)
		values ($1, $2, $3, $4, nullif($5, ''), $6, $7, $8) on conflict (id) do update
		set (name, description, settings, target_id, place, version, updated_at) = ($2, $3, $4, nullif($5, ''), $6, c.version + 1, now())`,
		c.ID, c.Name, c.Description, sealed, c.TargetID, c.place, c.Connector.Type, c.Connector.Name)
	batch.Queue("delete from connection_stream where connection_id = $1", c.ID)
	for i, mapping := range c.Streams {
		batch.Queue("insert into connection_stream values ($1, $2, $3, $4)", c.ID, i, mapping.Stream, mapping.Resource)
	}
	if err := tx.SendBatch(ctx, batch).Close(); err != nil {
		return fmt.Errorf("store connection %q: %w", c.Name, err)
	}
	return nil
}

// Delete deletes a connection and what it keeps outside, and returns it. With force it first
// deactivates it, and goes on if the outside does not answer; a notice then says what is left.
func (s *Service) Delete(ctx context.Context, reference string, force bool) (_ *Connection, notices []string, err error) {
	c, err := s.forChange(ctx, s.pool, reference)
	if err != nil {
		return nil, nil, err
	}
	if force {
		_, err = s.flows.Deactivate(ctx, c.Kind, c.ID)
	} else {
		err = c.RequireInactive()
	}
	if err != nil {
		return nil, nil, err
	}
	if err := s.release(ctx, c); err != nil {
		if !force {
			return nil, nil, fault.Conflict("%v; try again, or force the deletion and remove that by hand", err)
		}
		s.log.Warn("a deleted connection has left something outside", "connection", c.Name, "error", err)
		notices = []string{fmt.Sprintf("The connection is deleted, but %v. Remove that by hand, as a replication slot can fill its server's disk.", err)}
	}
	c, err = catalog.Make(ctx, s.catalog, func(tx *catalog.Tx) (*Connection, error) {
		now, err := s.lookup(ctx, tx, c.ID)
		if err != nil {
			return nil, err
		}
		if err := now.RequireInactive(); err != nil {
			return nil, err
		}
		return now, s.flows.Remove(ctx, tx, &now.Flow, now.audited())
	})
	if err != nil {
		return nil, nil, err
	}
	s.retireFromTable(ctx, c)
	return c, notices, nil
}
