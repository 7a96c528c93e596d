package pipeline

import (
	"context"
	"slices"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog/stream"
	"github.com/sluice/sluice/internal/datastream/flinksql/syntax"
	"github.com/sluice/sluice/internal/datastream/pipeline/plan"
	"github.com/sluice/sluice/internal/datastream/pipeline/run"
	"github.com/sluice/sluice/internal/datastream/streamlog"
)

// Binding is the fields that a statement was bound to. It goes on with them when its streams gain others.
type Binding struct {
	// Visible has the names of each input's fields, by its id.
	Visible map[string][]string `json:"visible"`
	// Columns of the result fill the output's fields Targets.
	Columns []string `json:"columns"`
	Targets []string `json:"targets"`
}

// definition is all that a plan is made from. Its JSON form is the definition of the pipeline's reader.
type definition struct {
	SQL string `json:"sql"`
	// Inputs are by what the statement calls them.
	Inputs map[string]*streamlog.Log `json:"inputs"`
	Output *streamlog.Log            `json:"output"`
	Binding
}

func (d *definition) plan(id string) (*plan.Plan, error) {
	statement, err := syntax.Parse(d.SQL)
	if err != nil {
		return nil, err
	}
	q, err := plan.Bind(statement, func(name syntax.Ident) (*plan.Input, error) {
		log := d.Inputs[name.Name]
		return &plan.Input{Name: name.Name, Log: log, Visible: d.Visible[log.ID]}, nil
	})
	if err != nil {
		return nil, err
	}
	return q.Write(d.Output, d.Targets, run.Prefix(id))
}

// compiled is a statement that is bound to the streams as they are now.
type compiled struct {
	definition
	query *plan.Query
	// output is nil for a bare query, or if the stream does not exist. plan is set by into.
	output *stream.Stream
	plan   *plan.Plan
	// widensKey is set if Output is yet to be stored, as its primary key must take null for this statement.
	widensKey bool
}

// bind checks a statement's query. With an earlier binding it keeps to that one's fields.
func bind(ctx context.Context, q database.Querier, sql string, earlier Binding) (*compiled, error) {
	statement, err := syntax.Parse(sql)
	if err != nil {
		return nil, err
	}
	c := &compiled{definition: definition{SQL: sql, Inputs: map[string]*streamlog.Log{}, Binding: Binding{Visible: map[string][]string{}, Targets: earlier.Targets}}}
	c.query, err = plan.Bind(statement, func(name syntax.Ident) (*plan.Input, error) {
		log := c.Inputs[name.Name]
		if log == nil {
			st, err := stream.LookupData(ctx, q, name.Name)
			if err != nil {
				return nil, locate(name, err)
			}
			log, c.Inputs[name.Name] = st.DataLog, st.DataLog
			c.Visible[log.ID] = earlier.Visible[log.ID]
			if earlier.Visible == nil {
				for _, f := range log.Schema.Fields {
					c.Visible[log.ID] = append(c.Visible[log.ID], f.Name)
				}
			}
		}
		return &plan.Input{Name: name.Name, Log: log, Visible: c.Visible[log.ID]}, nil
	})
	if err != nil {
		return nil, err
	}
	c.Columns = c.query.Names()
	return c, nil
}

// locate gives a fault the line and column of a part of the statement.
func locate(at syntax.Node, err error) error {
	if faults := fault.List(err); faults != nil {
		return &syntax.Error{Pos: at.Position(), Code: faults[0].Code, Cause: faults[0].Message}
	}
	return err
}

// findOutput looks up the stream that the statement names.
func (c *compiled) findOutput(ctx context.Context, q database.Querier) (err error) {
	c.output, err = stream.LookupData(ctx, q, c.query.Into.Name)
	return locate(c.query.Into, err)
}

// into makes the plan of the pipeline with an id, once the output is known.
func (c *compiled) into(id string) (err error) {
	c.Output = c.output.DataLog
	if c.Targets == nil {
		c.Targets = c.query.Targets(c.Output.Schema)
	}
	if names := c.query.NullableKeys(c.Output.Schema, c.Targets); names != nil {
		next := *c.Output
		next.Schema, next.Version = next.Schema.WithNullableKeys(names), next.Version+1
		c.Output, c.widensKey = &next, true
	}
	c.plan, err = c.query.Write(c.Output, c.Targets, run.Prefix(id))
	return err
}

// intoVetted is into for a statement that someone has just written.
func (c *compiled) intoVetted(id string) error {
	if err := c.into(id); err != nil {
		return err
	}
	return c.query.Vet(c.Output.Schema, c.Targets)
}

// recompile makes the plan of a saved pipeline.
func recompile(ctx context.Context, q database.Querier, p *Pipeline, binding Binding) (*compiled, error) {
	c, err := bind(ctx, q, p.SQL, binding)
	if err != nil {
		return nil, err
	}
	if err := c.findOutput(ctx, q); err != nil {
		return nil, err
	}
	return c, c.into(p.ID)
}

// continues reports whether each column fills the field that it did before, or one with its own name.
func (b Binding) continues(earlier Binding) bool {
	for i, column := range b.Columns {
		if was := slices.Index(earlier.Columns, column); b.Targets[i] != column && (was < 0 || earlier.Targets[was] != b.Targets[i]) {
			return false
		}
	}
	return true
}
