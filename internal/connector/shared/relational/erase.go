package relational

import "github.com/sluice/sluice/internal/connector"

// Purge deletes the rows of a table whose column has one of some UUIDs.
type Purge struct {
	Table, Column string
	IDs           []string
}

// Purges returns the deletions that erase a record. It covers every table that the owner has created, even one that the container
// no longer uses.
func (c *Checkpoint) Purges(container connector.Container, erasure connector.Erasure) (purges []Purge) {
	edgeColumns := map[Part]string{
		OutgoingEdges: connector.ColumnID, IncomingEdges: connector.ColumnID, OutgoingProperties: ColumnEdgeID, IncomingProperties: ColumnEdgeID,
	}
	for _, part := range Parts {
		recordColumn := ColumnEntityID
		if part == Records {
			recordColumn = connector.ColumnID
		}
		for _, table := range []string{part.Of(container.Name), part.Staging(container.Name)} {
			if !c.Owns(container, table) {
				continue
			}
			purges = append(purges, Purge{table, recordColumn, []string{erasure.Key}})
			if column := edgeColumns[part]; column != "" && len(erasure.Edges) > 0 {
				purges = append(purges, Purge{table, column, erasure.Edges})
			}
		}
	}
	return purges
}
