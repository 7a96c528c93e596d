package connection

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector"
)

// Properties may be spelt as Decodable spells them. They are stored under the names of the connector's settings.

var separators = strings.NewReplacer(".", "_", "-", "_")

// withoutEffect are the properties that only tune how Decodable runs a connection.
var withoutEffect = []string{
	"task_size", "task_count", "sink_parallelism", "scan_incremental_snapshot_enabled", "properties_group_id", "group_id", "properties_auto_offset_reset",
}

// respell returns properties under the kind's own names, with notices of those that it has dropped.
func (k *Kind) respell(typed map[string]string) (properties connector.Settings, notices []string, err error) {
	properties = connector.Settings{}
	for _, given := range slices.Sorted(maps.Keys(typed)) {
		name := separators.Replace(strings.ToLower(strings.TrimSpace(given)))
		name = cmp.Or(k.Aliases[name], name)
		_, repeated := properties[name]
		switch {
		case repeated:
			return nil, nil, fault.At(fault.Invalid("%s is given twice, under two spellings; remove one", name), "properties", given)
		case slices.Contains(withoutEffect, name):
			notices = append(notices, fmt.Sprintf("The property %s has no effect here, and is left out.", given))
		default:
			properties[name] = typed[given]
		}
	}
	if respeller, ok := k.sink.(connector.Respeller); ok {
		err = respeller.Respell(properties)
	}
	return properties, notices, fault.At(err, "properties")
}
