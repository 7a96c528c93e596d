package term

import (
	"context"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/export/filter"
)

// Restorer turns the written-out terms of an earlier definition back into what a user could write now.
type Restorer struct {
	// Edited names the terms that choose by other rules now than they did then.
	Edited []string
}

// Replacer keeps the reference to a term that still exists. A term that has been deleted gives way to the filter that it had.
func (r *Restorer) Replacer(ctx context.Context, q database.Querier) filter.Replacer {
	return func(then filter.Node) (filter.Node, error) {
		now, err := then.AsWritten().ReplaceTerms(WriteOut(ctx, q))
		if fault.Has(err, fault.CodeNotFound) {
			rules, err := then.TermFilter().ReplaceTerms(r.Replacer(ctx, q))
			return *rules, err
		}
		if err != nil {
			return then, err
		}
		if !catalog.Same(now.WithoutTerms(), then.WithoutTerms()) {
			r.Edited = append(r.Edited, *now.Term)
		}
		return *now.AsWritten(), nil
	}
}
