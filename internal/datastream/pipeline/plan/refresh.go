package plan

import "fmt"

// Refresh gives the result's present rows again from a table of state, a page at a time. It is how an output follows an edit
// that keeps the state, and how a cleared output gets its rows back. A page has up to Batch.Until rows of the table.
// It starts after the cursor in Batch.Parked, which is nil at first.
type Refresh struct {
	*Feed
	// Next gives the cursor after a page, or no row if the page is empty.
	Next string

	table string
	// keys are the columns of the table's primary key.
	keys []string
}

// planRefreshes finds the tables that hold what the result is made of. It leaves Refreshes nil if some rows are in none.
func (o *output) planRefreshes() {
	switch {
	case !o.result.retracts:
	case o.rivals != nil:
		o.Refreshes = []*Refresh{{Feed: o.newRoot(o.rivals.table, nil).feed, table: o.rivals.table, keys: []string{"key"}}}
	default:
		o.Refreshes = refreshesOf(o.result.operator)
	}
}

func refreshesOf(op operator) []*Refresh {
	switch op := op.(type) {
	case *filter:
		return refreshesOf(op.in.operator)
	case *unnest:
		return refreshesOf(op.in.operator)
	case *window:
		return refreshesOf(op.in.operator)
	case *source:
		if op.byKey {
			return []*Refresh{{Feed: op.root.feed, table: op.input.Applied, keys: []string{"key"}}}
		}
	case *aggregate:
		if op.window == nil {
			return []*Refresh{{Feed: op.root.feed, table: op.table, keys: []string{"key"}}}
		}
	case *join:
		return []*Refresh{{Feed: op.root.feed, table: op.left.bag.table, keys: []string{"key", "id"}}}
	case *union:
		var all []*Refresh
		for _, term := range op.terms {
			some := refreshesOf(term.operator)
			if some == nil {
				return nil
			}
			all = append(all, some...)
		}
		return all
	}
	return nil
}

// page is a relation of the table's rows after the cursor.
func (r *Refresh) page() string {
	cursor := make([]string, len(r.keys))
	for i := range r.keys {
		cursor[i] = fmt.Sprintf("%s ->> %d", argParked, i)
	}
	keys := list(r.keys...)
	return fmt.Sprintf("(select * from %s where %s is null or (%s) > (%s) order by %[3]s limit %[5]s)", r.table, argParked, keys, list(cursor...), argUntil)
}

func (r *Refresh) write(p *Plan) {
	r.Feed = &Feed{Name: r.Name, Input: r.Input, isRoot: true, plan: p, refresh: r, refreshes: r.Feed}
	r.Apply = r.statement(false, false)
	last := fmt.Sprintf("select jsonb_build_array(%s)::text from %s page order by (%[1]s) desc limit 1", list(r.keys...), r.page())
	r.Next = Statement{With: newStatement(p, r.Feed, false).prefix(), Select: last}.SQL()
}

// retries reports whether the statement gives a parked row of the root again.
func (at root) retries(s *statement) bool { return s.feed == at.feed }

// refreshed returns the page of its table that the statement gives again, or "".
func (at root) refreshed(s *statement) string {
	if s.feed.refresh == nil || s.feed.refreshes != at.feed {
		return ""
	}
	return s.feed.refresh.page()
}

// refreshedRivals is a query of the newest row of each key in a page of the rivals.
func (o *output) refreshedRivals(s *statement, page string) string {
	return o.record(s, fmt.Sprintf(`select k.key, %[1]s as o, array[%[1]s] as sequence, 'c'::text as op, newest.fields
		from (select distinct key from %s page) k, lateral (select fields from %s where key = k.key order by sequence desc, fields desc limit 1) newest`,
		orderAtEnd, page, o.rivals.table))
}

// CanRecompute reports whether the Refreshes compute the output's fields anew. They do not if several rows compete for a key, as those are stored already computed.
func (p *Plan) CanRecompute() bool { return p.Refreshes != nil && p.output.rivals == nil }
