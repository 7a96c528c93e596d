package connection

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/catalog/lifecycle"
	"github.com/sluice/sluice/internal/catalog/stream"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/source"
	"github.com/sluice/sluice/internal/connector/target"
	"github.com/sluice/sluice/internal/datastream/schema"
)

// MaxStreams is the most streams of one connection.
const MaxStreams = 200

// draft validates an input, and returns the connection that it describes. old is nil for a new one.
// If the input asks for a new stream, draft creates it.
func (s *Service) draft(ctx context.Context, tx *catalog.Tx, old *Connection, in Input) (_ *Saved, err error) {
	c := &Connection{Flow: lifecycle.Flow{Kind: access.KindConnection}}
	if old != nil {
		*c = *old
	} else {
		c.ID, err = Table.NewID(ctx, tx)
		if err != nil {
			return nil, err
		}
	}
	c.Name, c.Description = in.Name, in.Description
	err = errors.Join(Table.CheckName(ctx, tx, c.Name, c.ID), catalog.CheckDescription(c.Description), target.CheckProperties(in.Properties), s.chooseKind(ctx, tx, c, in))
	if err != nil {
		return nil, err
	}
	given, notices, err := c.Connector.respell(in.Properties)
	if err != nil {
		return nil, err
	}
	if s.HasOneStream(c.Connector.Name, c.Connector.Type) {
		in.Streams, err = c.Connector.adoptResource(given, in.Streams)
		if err != nil {
			return nil, err
		}
	}
	given, err = target.KeepSecrets(c.Connector.Spec, given, c.settings.Given)
	if err != nil {
		return nil, fault.At(err, "properties")
	}
	c.settings, err = s.refer(ctx, tx, c.Connector.Spec, given, c.settings)
	if err != nil {
		return nil, err
	}
	if old == nil || c.isReconfigured(old) {
		if err := c.mayConfigure(ctx); err != nil {
			return nil, err
		}
		if err := s.useSecrets(ctx, tx, c); err != nil {
			return nil, err
		}
	}
	c.Streams, err = s.chooseStreams(ctx, tx, c, in)
	if err != nil {
		return nil, err
	}
	if old != nil && c.isReconfigured(old) {
		if err := c.mayConfigure(ctx); err != nil {
			return nil, err
		}
	}
	if err := s.locate(ctx, tx, c); err != nil {
		return nil, err
	}
	if old == nil || c.isReconfigured(old) {
		overwrites, err := s.overwriteNotices(ctx, tx, c)
		if err != nil {
			return nil, err
		}
		notices = append(notices, overwrites...)
	}
	return &Saved{Connection: c, Notices: notices}, s.keepPlace(ctx, tx, old, c)
}

func (s *Service) chooseKind(ctx context.Context, tx *catalog.Tx, c *Connection, in Input) error {
	before := c.TargetID
	c.TargetID = ""
	if in.Target != "" {
		t, err := s.targets.Lookup(ctx, tx, in.Target)
		switch {
		case err == nil && (in.Type == Source || cmp.Or(in.Connector, t.Spec.Name) != t.Spec.Name):
			err = fault.Invalid("target %q serves sinks with the %s connector", t.Name, t.Spec.Name)
		case err == nil && t.ID != before:
			err = s.targets.RequireUsable(ctx, tx, t)
		}
		if err != nil {
			return fault.At(err, "target")
		}
		c.TargetID, in.Type, in.Connector = t.ID, Sink, t.Spec.Name
	}
	kind, err := s.kindNamed(in.Connector, in.Type)
	if err == nil && c.Connector != nil && c.Connector != kind {
		return fault.At(fault.Conflict("a connection keeps its connector and its type; delete it, or choose another name"), "connector")
	}
	c.Connector = kind
	return err
}

// mayConfigure refuses a caller who may not decide what the connection reads or writes.
func (c *Connection) mayConfigure(ctx context.Context) error {
	var needs []error
	if c.hasOutsideSettings() {
		needs = append(needs, fault.About(access.Require(ctx, access.Targets, access.Consulted), "giving a connection settings of its own"))
	}
	if c.Connector.Type == Sink {
		needs = append(needs, fault.About(access.MayReadRecords(ctx), "sending a stream's records out"))
	}
	if c.Connector.WritesRecords {
		needs = append(needs, fault.About(access.Require(ctx, access.Records, access.Consulted), "writing golden records"))
	}
	return errors.Join(needs...)
}

// adoptResource moves what a connection's only mapping says of its table, index or topic into the properties.
func (k *Kind) adoptResource(properties connector.Settings, mappings []Mapping) ([]Mapping, error) {
	if len(mappings) == 0 {
		return nil, nil
	}
	if len(mappings) > 1 {
		return nil, fault.At(fault.Invalid("such a connection has one stream; make one for each, as apply does with several mappings"), "stream_mappings")
	}
	resource := maps.Clone(mappings[0].Resource)
	delete(resource, "database-name") // The address has it.
	respelt, _, err := k.respell(resource)
	maps.Copy(properties, respelt)
	return []Mapping{{Stream: mappings[0].Stream}}, err
}

// chooseStreams finds or creates the streams that in names. c.Streams still has the old ones.
func (s *Service) chooseStreams(ctx context.Context, tx *catalog.Tx, c *Connection, in Input) ([]Mapping, error) {
	switch {
	case len(in.Streams) == 0:
		st, err := s.createStream(ctx, tx, c, in)
		if err != nil {
			return nil, err
		}
		return []Mapping{{Stream: st.ID}}, nil
	case in.NewStream != nil:
		return nil, fault.At(fault.Invalid("choose a stream or describe a new one, not both"), "new_stream")
	case len(in.Streams) > MaxStreams:
		return nil, fault.At(fault.Limit("a connection has at most %d streams", MaxStreams), "stream_mappings")
	}
	var chosen []Mapping
	for i, mapping := range in.Streams {
		isThis := func(id string) func(Mapping) bool { return func(m Mapping) bool { return m.Stream == id } }
		st, err := stream.LookupData(ctx, tx, mapping.Stream)
		switch {
		case err != nil:
		case slices.ContainsFunc(chosen, isThis(st.ID)):
			err = fault.Invalid("stream %q is mapped twice", st.Name)
		case c.Connector.Type == Source && !slices.ContainsFunc(c.Streams, isThis(st.ID)):
			err = st.MayWrite(ctx, tx)
		}
		err = errors.Join(err, target.CheckProperties(mapping.Resource))
		if err != nil && len(in.Streams) > 1 {
			return nil, fault.At(err, "stream_mappings", i)
		}
		if err != nil {
			return nil, fault.At(err, "stream")
		}
		if in.Schema != nil {
			if err := match(*in.Schema, st); err != nil {
				return nil, fault.At(err, "schema")
			}
		}
		mapping.Stream = st.ID
		if len(mapping.Resource) == 0 {
			mapping.Resource = nil
		}
		chosen = append(chosen, mapping)
	}
	// A source's place depends on the order of its streams. Keep the old order, so that reordering them does not restart it.
	if len(chosen) == len(c.Streams) && !slices.ContainsFunc(chosen, func(m Mapping) bool { return !slices.ContainsFunc(c.Streams, m.equals) }) {
		return c.Streams, nil
	}
	return chosen, nil
}

func (m Mapping) equals(other Mapping) bool {
	return m.Stream == other.Stream && maps.Equal(m.Resource, other.Resource)
}

func (s *Service) createStream(ctx context.Context, tx *catalog.Tx, c *Connection, in Input) (*stream.Stream, error) {
	spec := in.Schema
	if spec == nil && c.Connector.Scans() {
		settings, err := s.resolve(ctx, tx, c)
		if err != nil {
			return nil, err
		}
		found, err := catalog.Ask(tx, fmt.Sprintf("scan %q %q", c.Connector.Name, settings), func(ctx context.Context) ([]source.Binding, error) {
			return c.Connector.scan(ctx, settings)
		})
		if err != nil {
			return nil, err
		}
		if len(found) != 1 {
			return nil, fault.At(fault.Invalid("the properties lead to %d things that could fill a stream; name one, or map each to a stream", len(found)), "properties")
		}
		spec = new(found[0].Schema.Spec())
	}
	if spec == nil {
		return nil, fault.At(fault.Invalid("choose a stream, or give the fields of a new one"), "stream")
	}
	wanted := *cmp.Or(in.NewStream, &stream.Input{Name: c.Name})
	wanted.Data = &stream.DataSpec{Schema: *spec}
	st, err := s.streams.CreateIn(ctx, tx, wanted)
	for _, e := range fault.List(err) {
		if len(e.Path) > 0 && e.Path[0] != "schema" {
			e.Path = slices.Insert(e.Path, 0, "new_stream")
		}
	}
	return st, err
}

// match refuses a connection's schema unless it has the physical fields of its stream, in any order.
func match(spec schema.Spec, st *stream.Stream) error {
	theirs := st.DataLog.Schema
	ours, err := spec.Define(nil)
	if err != nil {
		return err
	}
	var faults []error
	for _, f := range ours.Physical() {
		other, found := theirs.Field(f.Name)
		switch {
		case !found:
			faults = append(faults, fault.Invalid("stream %q has no field %q", st.Name, f.Name))
		case !f.Type.Nullable().Equal(other.Type.Nullable()):
			faults = append(faults, fault.Invalid("field %q is %s here, and %s in stream %q", f.Name, f.Type, other.Type, st.Name))
		}
	}
	for _, f := range theirs.Physical() {
		if _, found := ours.Field(f.Name); !found {
			faults = append(faults, fault.Invalid("field %q of stream %q is missing; give all of its fields, or none", f.Name, st.Name))
		}
	}
	if len(ours.PrimaryKey) > 0 && !slices.Equal(ours.PrimaryKey, theirs.PrimaryKey) {
		faults = append(faults, fault.Invalid("the primary key is (%s) here, and (%s) in stream %q",
			strings.Join(ours.PrimaryKey, ", "), strings.Join(theirs.PrimaryKey, ", "), st.Name))
	}
	return errors.Join(faults...)
}

// resolve returns the connection's settings with their secrets and defaults. A fault's path starts with "properties".
func (s *Service) resolve(ctx context.Context, q database.Querier, c *Connection) (connector.Settings, error) {
	revealed, err := s.reveal(ctx, q, c.settings)
	if err != nil {
		return nil, err
	}
	spec := c.Connector.Spec
	if c.TargetID != "" {
		spec = c.Connector.ownSpec()
		for name := range revealed {
			if !slices.Contains(c.Connector.own, name) {
				return nil, fault.At(fault.Invalid("beside a target, which has the other settings, a sink takes only %s", strings.Join(c.Connector.own, ", ")), "properties", name)
			}
		}
	}
	settings, err := spec.Resolve(revealed)
	return settings, fault.At(err, "properties")
}

// locate checks the connection against its streams as they are now, and sets its place.
func (s *Service) locate(ctx context.Context, tx *catalog.Tx, c *Connection) error {
	if c.Connector.Type == Sink {
		return s.locateSink(ctx, tx, c)
	}
	settings, err := s.resolve(ctx, tx, c)
	if err != nil {
		return err
	}
	logs, err := c.logs(ctx, tx)
	if err != nil {
		return err
	}
	location, err := c.Connector.source.Locate(settings, c.bindings(logs))
	c.place = uuid.NewSHA1(uuid.Nil, catalog.JSON([]any{c.ID, location, c.Streams}))
	return err
}
