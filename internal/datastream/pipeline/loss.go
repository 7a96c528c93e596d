package pipeline

import (
	"context"
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/datastream/streamlog"
)

// noteLoss asks before a new start deletes rows from the readers of a change stream. That happens to
// the rows which the pipeline has made of records that it will not read again. Call restart first.
func noteLoss(ctx context.Context, tx *catalog.Tx, p *Pipeline, c *compiled, positions map[string]int64) error {
	if c.plan.Written == nil {
		return nil
	}
	var written int64
	if err := tx.QueryRow(ctx, "select count(*) from "+c.plan.Written.Name).Scan(&written); err != nil {
		return fmt.Errorf("count the rows that the pipeline has written: %w", err)
	}
	lineage, err := catalog.ReadLineage(ctx, tx)
	if err != nil {
		return err
	}
	leadsToSink := slices.ContainsFunc(downstream(lineage, c.Output.ID), func(n *catalog.Node) bool { return n.Kind == catalog.NodeConnection })
	if written == 0 || !leadsToSink {
		return nil
	}
	for _, in := range c.plan.Inputs {
		lacks, err := lacksRecords(ctx, tx, in.Log)
		if err != nil {
			return err
		}
		if lacks || positions[in.Log.ID] > 0 {
			tx.Loses("a new start of pipeline %q would not read all records of stream %q again; up to %d rows of its output would be deleted or changed, also for %s",
				p.Name, in.Name, written, catalog.Names(lineage.Outbound[c.Output.ID], ", "))
			return nil
		}
	}
	return nil
}

// lacksRecords reports whether a log has lost records that its readers may have.
func lacksRecords(ctx context.Context, tx *catalog.Tx, log *streamlog.Log) (lacks bool, err error) {
	floor, err := log.Floor(ctx, tx)
	if err != nil || floor == 0 || !log.Schema.IsChange() {
		return floor > 0, err
	}
	err = tx.QueryRow(ctx, "select exists "+log.ClearedKeys()).Scan(&lacks)
	return lacks, fault.Wrap(err, "look for cleared rows")
}
