package catalog

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
)

// NodeKind is a kind of thing that data flows through.
type NodeKind string

// The kinds of node.
const (
	NodeRecords    NodeKind = "RECORDS"
	NodeStream     NodeKind = "STREAM"
	NodeConnection NodeKind = "CONNECTION"
	NodePipeline   NodeKind = "PIPELINE"
	NodeTerm       NodeKind = "TERM"
	NodeTarget     NodeKind = "TARGET"
)

// Node is something that data flows through.
type Node struct {
	Kind     NodeKind
	ID, Name string
	// Detail is a stream's type, or a connector.
	Detail string
	// Status is a stream's status or a target's health, as stored.
	Status string
	// Active is a connection's or a pipeline's.
	Active bool
}

func (n *Node) String() string {
	if n.Kind == NodeRecords {
		return "the golden records"
	}
	return fmt.Sprintf("%s %q", strings.ToLower(string(n.Kind)), n.Name)
}

// Names lists nodes for a message.
func Names(nodes []*Node, separator string) string {
	names := make([]string, len(nodes))
	for i, node := range nodes {
		names[i] = node.String()
	}
	return strings.Join(names, separator)
}

// Edge is a way that data flows, between the nodes with two ids.
type Edge struct{ From, To string }

// Lineage is all nodes, by kind and name, and how they are joined.
type Lineage struct {
	Nodes []*Node
	Edges []Edge
	// Inbound and Outbound have each node's neighbours, by its id.
	Inbound, Outbound map[string][]*Node
}

// ReadLineage reads the whole lineage as of one instant.
func ReadLineage(ctx context.Context, q database.Querier) (*Lineage, error) {
	l := &Lineage{Inbound: map[string][]*Node{}, Outbound: map[string][]*Node{}}
	err := q.QueryRow(ctx, `select (select json_agg(n order by kind, name) from lineage_node n),
		(select json_agg(e order by e) from (select distinct from_id as "from", to_id as "to" from lineage_edge) e)`).Scan(&l.Nodes, &l.Edges)
	byID := make(map[string]*Node, len(l.Nodes))
	for _, node := range l.Nodes {
		byID[node.ID] = node
	}
	for _, edge := range l.Edges {
		l.Inbound[edge.To] = append(l.Inbound[edge.To], byID[edge.From])
		l.Outbound[edge.From] = append(l.Outbound[edge.From], byID[edge.To])
	}
	return l, fault.Wrap(err, "read the lineage")
}

// Attached returns what writes or reads the node with an id.
func Attached(ctx context.Context, q database.Querier, id string) ([]*Node, error) {
	found, err := database.Collect(ctx, q, pgx.RowToAddrOfStructByPos[Node], `select * from lineage_node
		where id in (select from_id from lineage_edge where to_id = $1 union select to_id from lineage_edge where from_id = $1) order by kind, name`, id)
	return found, fault.Wrap(err, "read what is attached to a stream")
}

// RefuseCycles has the change refused if, at its end, data would flow in a circle.
func (tx *Tx) RefuseCycles() {
	if tx.checksCycles {
		return
	}
	tx.checksCycles = true
	tx.BeforeCommit(func(ctx context.Context) error {
		tx.checksCycles = false
		l, err := ReadLineage(ctx, tx)
		if cycle := l.cycle(); err == nil && cycle != nil {
			return fault.Conflict("records would flow in a cycle: %s", Names(cycle, " → "))
		}
		return err
	})
}

// cycle returns a path that ends at its first node, or nil.
func (l *Lineage) cycle() []*Node {
	cleared := map[*Node]bool{}
	var search func(path, next []*Node) []*Node
	search = func(path, next []*Node) []*Node {
		for _, node := range next {
			if cleared[node] {
				continue
			}
			if i := slices.Index(path, node); i >= 0 {
				return append(path[i:], node)
			}
			if found := search(append(path, node), l.Outbound[node.ID]); found != nil {
				return found
			}
			cleared[node] = true
		}
		return nil
	}
	return search(nil, l.Nodes)
}
