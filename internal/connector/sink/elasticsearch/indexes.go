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

const indexInfix = "-sluice-"

func indexName(container connector.Container, load connector.Load) string {
	return container.Name + indexInfix + load.ID
}

// stagingAlias is on an index until its load is published. Stage writes through
// it, because only a write to an alias can be told not to create an index.
func stagingAlias(index string) string { return index + "-loading" }

// replacedAlias is on an index from when a load has replaced it until it is deleted.
func replacedAlias(index string) string { return index + "-retired" }

// stamp is what Sluice keeps in a mapping's _meta.
type stamp struct {
	Owner string         `json:"owner"`
	Name  string         `json:"name"`
	Mode  connector.Mode `json:"mode"`
	// Fields names those that Sluice made. An index of release 0.1.0 has no such note.
	Fields []string `json:"fields,omitempty"`
}

// index is an index related to a container: it has the container's name, has that name as an alias, or is named like one of its
// loads.
type index struct {
	name, uuid string
	stamp
	// visible says that readers of the container's name see it, and written that writes go to it.
	visible, written bool
	staging          bool
	ours             bool
	// blocked says that the index takes no writes, and piped that an ingest pipeline changes its documents.
	blocked, piped bool
	// aliases has the definition of each, by name.
	aliases map[string]aliasDefinition
}

// retired reports whether the index belongs to the owner and has been replaced. An event log's index must also have
// replacedAlias. Otherwise someone may just have removed its alias by hand, and its events could not be sent again.
func (i index) retired() bool {
	_, marked := i.aliases[replacedAlias(i.name)]
	return i.ours && !i.visible && !i.staging && (marked || i.Mode != connector.EventLog)
}

// published reports whether the index has a complete load of the owner's that has not been replaced.
func (i index) published() bool { return i.ours && !i.staging && !i.retired() }

// outlasts reports whether the index is kept after the load, as an event log's earlier indexes are.
func (i index) outlasts(load connector.Load) bool {
	return i.published() && i.Mode == connector.EventLog && !load.Replace
}

// leads reports whether a published index may be the newest. If its alias has been removed, there is no way to tell, so it
// counts.
func (i index) leads() bool { return i.written || !i.visible }

// indexes is all that a cluster holds under one container's name.
type indexes struct {
	container connector.Container
	all       []index
}

func (c *client) lookUp(ctx context.Context, container connector.Container) (indexes, error) {
	var answer map[string]struct {
		Aliases  map[string]aliasDefinition
		Mappings struct {
			Meta struct{ Sluice stamp } `json:"_meta"`
		}
		DataStream string `json:"data_stream"`
		Settings   struct {
			Index struct {
				UUID            string
				Blocks          struct{ Write string }
				DefaultPipeline string `json:"default_pipeline"`
				FinalPipeline   string `json:"final_pipeline"`
			}
		}
	}
	name := url.PathEscape(container.Name)
	err := c.do(ctx, esapi.IndicesGetRequest{
		Index:             []string{name, name + indexInfix + "*"},
		IgnoreUnavailable: new(true),
		ExpandWildcards:   "all",
		// Every index has a uuid, so none is filtered away.
		FilterPath: []string{
			"*.aliases", "*.mappings._meta.sluice", "*.data_stream",
			"*.settings.index.uuid", "*.settings.index.blocks.write", "*.settings.index.*_pipeline",
		},
	}, &answer)
	if err != nil {
		return indexes{}, fmt.Errorf("look up index %q: %w", container.Name, err)
	}

	found := indexes{container: container}
	for _, name := range slices.Sorted(maps.Keys(answer)) {
		held := answer[name]
		if held.DataStream != "" {
			return found, fault.At(fault.Conflict("%q is a data stream, which Sluice cannot take over; choose another name", container.Name), "name")
		}
		alias, aliased := held.Aliases[container.Name]
		_, staging := held.Aliases[stagingAlias(name)]
		stamp, settings := held.Mappings.Meta.Sluice, held.Settings.Index
		found.all = append(found.all, index{
			name: name, uuid: settings.UUID, stamp: stamp, staging: staging, aliases: held.Aliases,
			blocked: settings.Blocks.Write == "true",
			piped:   settings.DefaultPipeline+settings.FinalPipeline != "",
			visible: aliased || name == container.Name,
			written: aliased && string(alias["is_write_index"]) != "false",
			// A copy that someone has made under another name has the stamp too.
			ours: stamp.Owner == container.Owner && madeFor(container, name, stamp),
		})
	}
	return found, nil
}

// madeFor reports whether some stream made the index for this container's name.
func madeFor(container connector.Container, name string, stamp stamp) bool {
	prefix := container.Name + indexInfix
	return stamp.Name == container.Name && len(name) == len(prefix)+32 && name[:len(prefix)] == prefix
}

// usable refuses a name that shows anything but the owner's indexes, unless it may be taken over.
func (x indexes) usable() error {
	if !x.container.TakeOver && slices.ContainsFunc(x.all, func(i index) bool { return i.visible && !i.ours }) {
		return x.container.NotOurs("index", x.container.Name)
	}
	return nil
}

func (x indexes) find(match func(index) bool) (index, bool) {
	if at := slices.IndexFunc(x.all, match); at >= 0 {
		return x.all[at], true
	}
	return index{}, false
}

func (x indexes) named(name string) (index, bool) {
	return x.find(func(i index) bool { return i.name == name })
}
