package transform

import (
	"context"
	"errors"
	"fmt"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/records/record"
)

// RefuseMisreadings returns a fault for each text key that the filter orders, and whose stored values it would misjudge.
func (f *Feed) RefuseMisreadings(ctx context.Context, db database.Querier) error {
	causes, err := f.misreadings(ctx, db)
	if err != nil {
		return err
	}
	var faults []error
	for _, cause := range causes {
		faults = append(faults, fault.At(fault.Invalid("%s", cause), "filter"))
	}
	return errors.Join(faults...)
}

// warnOfMisreadings finds the values that have come since the save. It says nothing more once its time has run out.
func (f *Feed) warnOfMisreadings(ctx context.Context) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, gapSearchTime)
	defer cancel()
	causes, err := f.misreadings(ctx, f.pool)
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return causes, nil
	}
	return causes, err
}

func (f *Feed) misreadings(ctx context.Context, db database.Querier) (causes []string, err error) {
	possible, err := f.selection.Filter.Misreadings()
	if err != nil {
		return nil, err
	}
	for _, m := range possible {
		var occurs bool
		selection := record.Selection{Filter: m.Affected, Each: func(*record.Entry) { occurs = true }}
		if err := record.Sample(ctx, db, selection, 1); err != nil {
			return causes, fmt.Errorf("look at the values of %s: %w", m.Key.Name, err)
		}
		if !occurs {
			continue
		}
		spelling := "1,234.50"
		if m.Remedy == value.Date {
			spelling = "31/12/2024"
		}
		causes = append(causes, fmt.Sprintf("%s is a text with values written like %s, which the filter cannot compare; "+
			"give it a type with: sluice vocabulary set-type %[1]q %[3]s", m.Key.Name, spelling, m.Remedy))
	}
	return causes, nil
}
