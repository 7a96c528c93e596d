package model

import (
	"github.com/sluice/sluice/graph/loader"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/catalog/lifecycle"
	"github.com/sluice/sluice/internal/datastream/connection"
	"github.com/sluice/sluice/internal/datastream/pipeline"
)

// Flow is a Connection or a Pipeline.
type Flow interface{ AsFlow() FlowRow }

// FlowRow is what connections and pipelines have in common, among its peers.
type FlowRow struct {
	*lifecycle.Flow
	Peers *loader.Peers[*lifecycle.Flow]
}

// flowRows makes the flows of some connections or pipelines peers, and returns them by id.
func flowRows[T any](of []T, flowOf func(T) *lifecycle.Flow) map[string]FlowRow {
	flows := make([]*lifecycle.Flow, len(of))
	for i := range of {
		flows[i] = flowOf(of[i])
	}
	rows := make(map[string]FlowRow, len(of))
	for _, row := range loader.Group(flows, func(f *lifecycle.Flow, peers *loader.Peers[*lifecycle.Flow]) FlowRow { return FlowRow{f, peers} }) {
		rows[row.ID] = row
	}
	return rows
}

// Connection is a connection among its peers.
type Connection struct {
	*connection.Connection
	Peers *loader.Peers[*connection.Connection]
	row   FlowRow
}

// Connections makes connections peers.
func Connections(connections ...*connection.Connection) []Connection {
	row := flowRows(connections, func(c *connection.Connection) *lifecycle.Flow { return &c.Flow })
	return loader.Group(connections, func(c *connection.Connection, peers *loader.Peers[*connection.Connection]) Connection {
		return Connection{c, peers, row[c.ID]}
	})
}

// AsFlow implements Flow.
func (c Connection) AsFlow() FlowRow { return c.row }

// Type returns which way the connection goes.
func (c Connection) Type() connection.Type { return c.Connector.Type }

// Pipeline is a pipeline among its peers.
type Pipeline struct {
	*pipeline.Pipeline
	Peers *loader.Peers[*pipeline.Pipeline]
	row   FlowRow
}

// Pipelines makes pipelines peers.
func Pipelines(pipelines ...*pipeline.Pipeline) []Pipeline {
	row := flowRows(pipelines, func(p *pipeline.Pipeline) *lifecycle.Flow { return &p.Flow })
	return loader.Group(pipelines, func(p *pipeline.Pipeline, peers *loader.Peers[*pipeline.Pipeline]) Pipeline {
		return Pipeline{p, peers, row[p.ID]}
	})
}

// AsFlow implements Flow.
func (p Pipeline) AsFlow() FlowRow { return p.row }

// Secret is a named secret among its peers.
type Secret struct {
	*connection.Secret
	Peers *loader.Peers[*connection.Secret]
}

// Secrets makes secrets peers.
func Secrets(secrets ...*connection.Secret) []Secret {
	return loader.Group(secrets, func(s *connection.Secret, peers *loader.Peers[*connection.Secret]) Secret { return Secret{s, peers} })
}

// LineageNode is a node among its peers.
type LineageNode struct {
	*catalog.Node
	Peers *loader.Peers[*catalog.Node]
}

// LineageNodes makes nodes peers.
func LineageNodes(nodes ...*catalog.Node) []LineageNode {
	return loader.Group(nodes, func(n *catalog.Node, peers *loader.Peers[*catalog.Node]) LineageNode { return LineageNode{n, peers} })
}
