package importer

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/records/field"
	"github.com/sluice/sluice/internal/records/record"
)

const (
	// maxFarEnds is how many different far ends are looked up for each column and edge type.
	maxFarEnds = 10_000
	// originSample is how many of them are looked for in other origins.
	originSample = 100
)

// farEnds are the records that one column's edges of one type lead to.
type farEnds struct {
	record.KeyRule
	// isRemembered says that the rule comes from an earlier import, and originIsPresumed that an option left the far origin out.
	isRemembered, originIsPresumed bool
	// keys are the different keys in the file's order, and firstLine has the line of each.
	keys      []string
	firstLine map[string]int64
}

func (m *mapper) farEndsOf(c *column) (all []*farEnds) {
	for _, edge := range c.edges {
		rule := record.KeyRule{Key: field.Fold(c.key.Name), EdgeType: edge.Type, FarScope: edge.Scope()}
		all = append(all, &farEnds{KeyRule: rule, originIsPresumed: !edge.NamesOrigin, firstLine: map[string]int64{}})
	}
	for _, rule := range m.keyRules {
		isGiven := slices.ContainsFunc(all, func(far *farEnds) bool { return far.KeyRule == rule })
		if !rule.GivesName() && rule.Key == field.Fold(c.key.Name) && !isGiven {
			all = append(all, &farEnds{KeyRule: rule, isRemembered: true, firstLine: map[string]int64{}})
		}
	}
	return all
}

func (f *farEnds) add(key string, line int64) {
	if len(f.keys) == maxFarEnds || f.firstLine[key] > 0 || strings.TrimSpace(key) == "" {
		return
	}
	key = strings.Clone(key) // It would keep its whole row in memory.
	f.keys, f.firstLine[key] = append(f.keys, key), line
}

func codesIn(scope string, keys []string) []field.Code {
	codes := make([]field.Code, len(keys))
	for i, key := range keys {
		codes[i] = field.Code(scope + ":" + key)
	}
	return codes
}

// checkFarEnds tells of edges to records that neither exist nor are in the file. Such records may
// still come, so the file is refused only if the edges seem meant for another origin.
func (j *job) checkFarEnds(ctx context.Context, inFile *codeSet) error {
	for _, c := range j.columns {
		for _, far := range c.farEnds {
			wanted := slices.DeleteFunc(codesIn(far.FarScope, far.keys), func(code field.Code) bool { return inFile.count(code) > 0 })
			missing, err := j.store.Missing(ctx, wanted)
			if err != nil {
				return fmt.Errorf("look up the far ends of %s: %w", far.EdgeType, err)
			}
			if len(missing) == 0 {
				continue
			}
			if far.originIsPresumed && len(missing) == len(far.keys) {
				if err := j.checkOtherOrigins(ctx, c.column, far); err != nil {
					return err
				}
			}
			among := "the"
			if len(far.keys) == maxFarEnds {
				among = "the first"
			}
			j.note("Of %s %d records that column %s names, %d do not exist, such as %s on line %d. Their %s edges lead nowhere until they are imported.",
				among, len(far.keys), fault.Quote(c.column), len(missing), missing[0], far.firstLine[missing[0].Key()], far.EdgeType)
		}
	}
	return nil
}

// checkOtherOrigins refuses edges whose far ends exist in another origin.
func (j *job) checkOtherOrigins(ctx context.Context, column string, far *farEnds) error {
	farType := field.Code(far.FarScope).EntityType()
	scopes, err := record.ImportedScopes(ctx, j.pool, farType)
	if err != nil {
		return fmt.Errorf("list the origins of %s: %w", farType, err)
	}
	sample := far.keys[:min(len(far.keys), originSample)]
	for _, scope := range append(scopes, farType+"#"+field.DefaultOrigin) {
		missing, err := j.store.Missing(ctx, codesIn(scope, sample))
		if err != nil {
			return fmt.Errorf("look up records of %s: %w", scope, err)
		}
		if len(missing) < len(sample) {
			option := "--edge " + shellWord(column+"="+far.EdgeType+":"+scope)
			return fault.Conflict("nothing was stored, as the edges of column %s would lead to %s records that do not exist, while %s has such keys; "+
				"pass %s or, if the records are still to come, write %s there", fault.Quote(column), far.FarScope, scope, option, far.FarScope)
		}
	}
	return nil
}
