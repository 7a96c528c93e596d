package connection

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/source"
	"github.com/sluice/sluice/internal/delivery"
)

// The properties that a sink has beside its connector's settings.
const (
	settingMode        = "mode"
	settingTakeOver    = "take_over"
	settingKeepHistory = "keep_history"
	settingKey         = "key_fields"
)

// Kind is a kind of source or sink.
type Kind struct {
	// Spec has all the properties that a connection takes.
	connector.Spec
	Type Type

	source source.Kind
	sink   connector.Connector
	// own names the properties that are not the sink connector's.
	own []string
}

// SourceKind makes a source available.
func SourceKind(kind source.Kind) *Kind {
	return &Kind{Spec: kind.Spec(), Type: Source, source: kind}
}

// SinkKind makes a connector available to sinks.
func SinkKind(sink connector.Connector) *Kind {
	k := &Kind{Spec: sink.Spec(), Type: Sink, sink: sink}
	if k.NameSetting == "" {
		return k
	}
	modes := make([]string, len(k.Modes))
	for i, mode := range k.Modes {
		modes[i] = string(mode)
	}
	k.own = []string{k.NameSetting, settingMode}
	k.Settings = append(slices.Clone(k.Settings),
		connector.Setting{
			Name: k.NameSetting, Title: strings.ToUpper(k.NameSetting[:1]) + k.NameSetting[1:], Kind: connector.KindText,
			Help: "The name of the " + k.ContainerKind + " to write; the stream's by default.",
		},
		connector.Setting{
			Name: settingMode, Title: "Mode", Kind: connector.KindChoice, Choices: modes, Advanced: true,
			Help: "An event log adds ChangeType, Sequence and EventId to each record. By default a change stream is mirrored, and an append stream's records go out as they are.",
		})
	if k.ExistingTables {
		k.own = append(k.own, settingMatchOn, settingOnLeave, settingInsert)
		k.Settings = append(k.Settings, existingTableSettings...)
	}
	k.own = append(k.own, settingTakeOver)
	k.Settings = append(k.Settings, connector.Setting{
		Name: settingTakeOver, Title: "Take over", Kind: connector.KindBoolean, Default: "false", Advanced: true,
		Help: "Replaces the contents of the " + k.ContainerKind + " even if this connection did not make it, and keeps a copy of them.",
	})
	if k.CanEmpty() {
		k.own = append(k.own, settingKeepHistory)
		k.Settings = append(k.Settings, connector.Setting{
			Name: settingKeepHistory, Title: "Keep history", Kind: connector.KindBoolean, Default: "true", Advanced: true,
			Help: "Without this, a new start may replace appended rows that the stream no longer has.",
		})
	}
	if k.KeyedMessages {
		k.own = append(k.own, settingKey)
		k.Settings = append(k.Settings, connector.Setting{
			Name: settingKey, Title: "Key fields", Kind: connector.KindText, Advanced: true,
			Help: "The fields in a message's key, with semicolons between them; the stream's partition key by default. A change stream has its primary key.",
		})
	}
	return k
}

// SettingsWithTarget returns the properties that a sink takes beside an export target, or nil if it cannot use one.
func (k *Kind) SettingsWithTarget() []string { return k.own }

// HasOneStream reports whether a kind joins one stream to a table, an index or a topic that its properties name.
func (s *Service) HasOneStream(connectorName string, direction Type) bool {
	return direction == Sink || slices.ContainsFunc(s.kinds, func(k *Kind) bool { return k.Name == connectorName && k.OneStream })
}

// Scans reports whether the kind can tell its schemas.
func (k *Kind) Scans() bool {
	_, scans := k.source.(source.Scanner)
	return scans
}

func (k *Kind) role() delivery.Role {
	if k.Type == Sink {
		return delivery.RoleSink
	}
	if _, fetches := k.source.(source.Source); fetches {
		return delivery.RoleSource
	}
	return delivery.RoleReceiver
}

// ownSpec is the spec without the connector's settings.
func (k *Kind) ownSpec() connector.Spec {
	spec := k.Spec
	spec.Settings = slices.DeleteFunc(slices.Clone(spec.Settings), func(s connector.Setting) bool { return !slices.Contains(k.own, s.Name) })
	return spec
}

// kindNamed finds a kind. direction may be "" if the connector goes only one way.
func (s *Service) kindNamed(name string, direction Type) (*Kind, error) {
	var found []*Kind
	names := map[Type][]string{}
	for _, k := range s.kinds {
		names[k.Type] = append(names[k.Type], k.Name)
		if k.Name == name && cmp.Or(direction, k.Type) == k.Type {
			found = append(found, k)
		}
	}
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return nil, fault.At(fault.Invalid("%s can be a source or a sink; say which", name), "type")
	}
	for _, spec := range s.targets.Specs() {
		if spec.Name == name && spec.NoSinkReason != "" {
			return nil, fault.At(fault.Invalid("the %s connector serves export streams; %s", name, spec.NoSinkReason), "connector")
		}
	}
	return nil, fault.At(fault.Invalid("the connector %s is not supported as a %s; the sources are %s, and the sinks are %s", fault.Quote(name),
		strings.ToLower(string(cmp.Or(direction, "source or a sink"))), strings.Join(names[Source], ", "), strings.Join(names[Sink], ", ")), "connector")
}

// AllKinds returns the kinds.
func (s *Service) AllKinds(ctx context.Context) ([]*Kind, error) {
	return s.kinds, access.MayReadStreams(ctx)
}
