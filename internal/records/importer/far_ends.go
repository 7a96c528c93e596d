package importer

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/records/field"
	"github.com/sluice/sluice/internal/records/record"
)

// originSample is how many far ends are looked for in other origins.
const originSample = 100

// farEnds are the records that one column's edges of one type lead to.
type farEnds struct {
	record.KeyRule
	// isRemembered says that the rule comes from an earlier import, and originIsPresumed that an option left the far origin out.
	isRemembered, originIsPresumed bool
	// seen has the hash of each different key. batch has the keys that are yet to be looked up, and lines the first line of each.
	seen  map[uint64]struct{}
	batch []string
	lines map[string]int64
	// sample has the first keys.
	sample []string
	// missing counts the far ends that do not exist. firstMissing is the first of them, and missingAt its line.
	missing      int
	firstMissing field.Code
	missingAt    int64
}

func (m *mapper) farEndsOf(c *column) (all []*farEnds) {
	for _, edge := range c.edges {
		rule := record.KeyRule{Key: field.Fold(c.key.Name), EdgeType: edge.Type, FarScope: edge.Scope()}
		all = append(all, &farEnds{KeyRule: rule, originIsPresumed: !edge.NamesOrigin, seen: map[uint64]struct{}{}, lines: map[string]int64{}})
	}
	for _, rule := range m.keyRules {
		isGiven := slices.ContainsFunc(all, func(far *farEnds) bool { return far.KeyRule == rule })
		if !rule.GivesName() && rule.Key == field.Fold(c.key.Name) && !isGiven {
			all = append(all, &farEnds{KeyRule: rule, isRemembered: true, seen: map[uint64]struct{}{}, lines: map[string]int64{}})
		}
	}
	return all
}

func (f *farEnds) add(key string, line int64) {
	hash := xxhash.Sum64String(key)
	if _, seen := f.seen[hash]; seen || len(f.batch) == lookupBatch || strings.TrimSpace(key) == "" {
		return
	}
	key = strings.Clone(key) // It would keep its whole row in memory.
	f.seen[hash], f.lines[key] = struct{}{}, line
	f.batch = append(f.batch, key)
	if len(f.sample) < originSample {
		f.sample = append(f.sample, key)
	}
}

func codesIn(scope string, keys []string) []field.Code {
	codes := make([]field.Code, len(keys))
	for i, key := range keys {
		codes[i] = field.Code(scope + ":" + key)
	}
	return codes
}

// lookUpFarEnds empties each column's batch, and counts the far ends that neither exist nor are in the file.
func (j *job) lookUpFarEnds(ctx context.Context, inFile *codeSet) error {
	for _, c := range j.columns {
		for _, far := range c.farEnds {
			wanted := slices.DeleteFunc(codesIn(far.FarScope, far.batch), func(code field.Code) bool { return inFile.count(code) > 0 })
			missing, err := j.store.Missing(ctx, wanted)
			if err != nil {
				return fmt.Errorf("look up the far ends of %s: %w", far.EdgeType, err)
			}
			if far.missing == 0 && len(missing) > 0 {
				far.firstMissing, far.missingAt = missing[0], far.lines[missing[0].Key()]
			}
			far.missing += len(missing)
			far.batch = far.batch[:0]
			clear(far.lines)
		}
	}
	return nil
}

// reportFarEnds adds a notice for the edges that lead nowhere. Their records may still
// be imported later, so the file is refused only if the edges seem meant for another origin.
func (j *job) reportFarEnds(ctx context.Context) error {
	for _, c := range j.columns {
		for _, far := range c.farEnds {
			if far.missing == 0 {
				continue
			}
			if far.originIsPresumed && far.missing == len(far.seen) {
				if err := j.checkOtherOrigins(ctx, c.column, far); err != nil {
					return err
				}
			}
			j.note("Of the %d records that column %s names, %d do not exist, such as %s on line %d. Their %s edges lead nowhere until they are imported.",
				len(far.seen), fault.Quote(c.column), far.missing, far.firstMissing, far.missingAt, far.EdgeType)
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
	for _, scope := range append(scopes, farType+"#"+field.DefaultOrigin) {
		missing, err := j.store.Missing(ctx, codesIn(scope, far.sample))
		if err != nil {
			return fmt.Errorf("look up records of %s: %w", scope, err)
		}
		if len(missing) < len(far.sample) {
			option := "--edge " + shellWord(column+"="+far.EdgeType+":"+scope)
			return fault.Conflict("nothing was stored, as the edges of column %s would lead to %s records that do not exist, while %s has such keys; "+
				"pass %s or, if the records are still to come, write %s there", fault.Quote(column), far.FarScope, scope, option, far.FarScope)
		}
	}
	return nil
}
