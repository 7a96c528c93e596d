package connection

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/catalog/stream"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/target"
	"github.com/sluice/sluice/internal/datastream/schema"
	"github.com/sluice/sluice/internal/delivery"
)

// ownTarget starts the target id of a sink that has settings of its own. The connection's id follows.
const ownTarget = "connection:"

// sink is a sink connection with all that it depends on, as things are now.
type sink struct {
	*Connection
	target     *target.Target
	definition sinkDefinition
	// discardsHistory says that a new start may replace rows which cannot be sent again.
	discardsHistory bool
}

func (s *Service) targetOf(ctx context.Context, q database.Querier, c *Connection, settings connector.Settings) (*target.Target, error) {
	if c.TargetID != "" {
		return s.targets.Lookup(ctx, q, c.TargetID)
	}
	given := maps.Clone(settings)
	maps.DeleteFunc(given, func(name, _ string) bool { return slices.Contains(c.Connector.own, name) })
	t, err := target.Inline(ownTarget+c.ID, c.Version, c.Connector.sink, given)
	return t, fault.At(err, "properties")
}

func (s *Service) sinkOf(ctx context.Context, q database.Querier, c *Connection) (*sink, error) {
	settings, err := s.resolve(ctx, q, c)
	if err != nil {
		return nil, err
	}
	t, err := s.targetOf(ctx, q, c, settings)
	if err != nil {
		return nil, err
	}
	st, err := stream.LookupData(ctx, q, c.Streams[0].Stream)
	if err != nil {
		return nil, err
	}
	kind, keyed := c.Connector, st.DataLog.Schema.IsChange()
	d := sinkDefinition{
		Log: *st.DataLog, Owner: s.installationID + "/" + c.ID, TakeOver: settings.Bool(settingTakeOver), Fields: st.DataLog.Schema.Fields,
		Name: cmp.Or(settings[kind.NameSetting], st.Name), Mode: connector.EventLog, Infinite: kind.InfiniteTimes,
		Events: settings[settingMode] == string(connector.EventLog) || !slices.Contains(kind.Modes, connector.Synchronized),
	}
	if keyed && !d.Events {
		d.Mode = connector.Synchronized
	}
	if !keyed && settings[settingMode] == string(connector.Synchronized) {
		return nil, fault.At(fault.Invalid("%q is an append stream, which has no key to synchronize by", st.Name), "properties", settingMode)
	}
	d.Match, err = matchOf(settings, keyed)
	if err != nil {
		return nil, fault.At(err, "properties")
	}
	d.KeyFields, err = keyFields(settings.List(settingKey, ";"), st.DataLog.Schema)
	if err != nil {
		return nil, fault.At(err, "properties", settingKey)
	}
	if kind.NameSetting == "" {
		d.Name = uuid.NewSHA1(uuid.Nil, []byte(c.ID+t.Location)).String()
	} else if settings[kind.NameSetting] == "" {
		// Store the default name, so that renaming the stream does not rename the container.
		c.settings.Given[kind.NameSetting] = d.Name
	}
	return &sink{Connection: c, target: t, definition: d, discardsHistory: settings[settingKeepHistory] == "false"}, nil
}

// keyFields checks the fields that are to key an append stream's messages. A change stream's can only be its primary key.
func keyFields(names []string, s schema.Schema) ([]string, error) {
	for _, name := range names {
		if _, found := s.Field(name); !found {
			return nil, fault.Invalid("the stream has no field %s", fault.Quote(name))
		}
	}
	if !s.IsChange() {
		return names, nil
	}
	if slices.Sort(names); names != nil && !slices.Equal(names, slices.Sorted(slices.Values(s.PrimaryKey))) {
		return nil, fault.Invalid("a change stream's messages are keyed by its primary key, %s", strings.Join(s.PrimaryKey, ";"))
	}
	return nil, nil
}

// locateSink checks that the target can hold the stream, and that its container is free.
func (s *Service) locateSink(ctx context.Context, tx *catalog.Tx, c *Connection) error {
	k, err := s.sinkOf(ctx, tx, c)
	if err != nil {
		return err
	}
	if err := k.validate(k.definition); err != nil {
		return err
	}
	container, before := k.definition.container(), c.place
	c.place, err = k.target.Place(ctx, c.ID, container)
	if err == nil && container.IsExisting() {
		return k.inInput(s.checkExisting(ctx, tx, k, container), container)
	}
	if err == nil && c.place != before {
		err = k.target.RequireFree(ctx, tx, c.ID, c.place, container)
	}
	if err == nil && container.TakeOver && c.TargetID != "" {
		err = s.checkTakeOver(ctx, tx, k)
	}
	return k.inInput(err, container)
}

// checkTakeOver asks for the right to change the target, unless the stored connection may take over this very container already.
func (s *Service) checkTakeOver(ctx context.Context, tx *catalog.Tx, k *sink) error {
	stored, err := s.query(ctx, tx, "id = $1 and place = $2", k.ID, k.place)
	if err != nil || len(stored) > 0 && strings.EqualFold(stored[0].settings.Given[settingTakeOver], "true") {
		return err
	}
	return k.target.RequireMayTakeOver(ctx, tx)
}

func (k *sink) validate(d sinkDefinition) error {
	container := d.container()
	for i, column := range container.Columns {
		if !column.Builtin && slices.ContainsFunc(container.Columns[:i], func(c connector.Column) bool { return c.Name == column.Name }) {
			return fault.At(fault.Invalid("field %q has the name of a column that an event log adds; rename it in a pipeline", column.Name), "stream")
		}
	}
	return k.inInput(k.target.Validate(container), container)
}

// inInput moves a connector's faults about a container to their paths in an Input.
func (k *sink) inInput(err error, container connector.Container) error {
	for _, e := range fault.List(err) {
		switch {
		case len(e.Path) >= 2 && e.Path[0] == "columns":
			index, _ := strconv.Atoi(e.Path[1])
			e.Path, e.Message = []string{"stream"}, fmt.Sprintf("field %q: %s", container.Columns[index].Name, e.Message)
		case len(e.Path) > 0 && e.Path[0] == "name":
			e.Path = []string{"properties", cmp.Or(k.Connector.NameSetting, "name")}
		case len(e.Path) > 0:
			e.Path = slices.Insert(e.Path, 0, "properties")
		}
	}
	return err
}

func (k *sink) assignment(ctx context.Context) (delivery.Assignment, error) {
	nextRun, err := k.target.NextRun(ctx)
	return delivery.Assignment{TargetID: k.target.ID, Definition: catalog.JSON(k.definition), Place: &k.place, NextRun: nextRun}, err
}

func (s *Service) nextRun(ctx context.Context, tx *catalog.Tx, c *Connection) (*time.Time, error) {
	if !c.Connector.Scheduled {
		return nil, nil
	}
	k, err := s.sinkOf(ctx, tx, c)
	if err != nil {
		return nil, err
	}
	return k.target.NextRun(ctx)
}

// running returns the sink as it would start now, and the definition that it runs with, or nil if it has no position.
func (s *Service) running(ctx context.Context, tx *catalog.Tx, c *Connection) (*sink, *sinkDefinition, error) {
	progress, err := s.flows.Progress(ctx, tx, &c.Flow)
	if err != nil || !progress.HasPosition() {
		return nil, nil, err
	}
	var stored sinkDefinition
	k, err := s.sinkOf(ctx, tx, c)
	return k, &stored, errors.Join(err, json.Unmarshal(progress.Definition, &stored))
}

// redirectSink gives a sink its new settings without a new start. It reports false if the container's name, the mode or the way of matching has changed.
func (s *Service) redirectSink(ctx context.Context, tx *catalog.Tx, c *Connection) (bool, error) {
	k, stored, err := s.running(ctx, tx, c)
	if err != nil || stored == nil || stored.Events != k.definition.Events || stored.Name != k.definition.Name ||
		!catalog.Same(stored.Match, k.definition.Match) {
		return stored == nil, err
	}
	stored.TakeOver, stored.KeyFields = k.definition.TakeOver, k.definition.KeyFields
	k.definition = *stored
	assignment, err := k.assignment(ctx)
	if err != nil {
		return false, err
	}
	return true, s.controls.Redirect(ctx, tx, c.ID, assignment)
}

// Feed implements delivery.Planner.
func (s *Service) Feed(stored json.RawMessage) (delivery.Feed, error) {
	var d sinkDefinition
	if err := json.Unmarshal(stored, &d); err != nil {
		return nil, fmt.Errorf("read the sink's definition: %w", err)
	}
	return newFeed(s.pool, d)
}

// Open implements delivery.Planner.
func (s *Service) Open(ctx context.Context, targetID string) (delivery.Destination, error) {
	id, own := strings.CutPrefix(targetID, ownTarget)
	if !own {
		return s.targets.Open(ctx, targetID)
	}
	c, err := s.lookup(ctx, s.pool, id)
	if err != nil {
		return delivery.Destination{}, err
	}
	settings, err := s.resolve(ctx, s.pool, c)
	if err != nil {
		return delivery.Destination{}, err
	}
	t, err := s.targetOf(ctx, s.pool, c, settings)
	if err != nil {
		return delivery.Destination{}, err
	}
	return s.targets.Connect(ctx, t)
}

// Settled implements delivery.Planner. A stream's log never holds half of a batch.
func (*Service) Settled(context.Context) (bool, error) { return true, nil }
