package verify

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/delivery"
)

const (
	// suspectsPerLoan is the most suspects (keys that looked wrong) examined in one loan.
	// A loan (delivery.Loan) holds up the stream's delivery, so it must be short.
	suspectsPerLoan = 2000
	// maxLoans is the most attempts to examine the same suspects. A pause or an edit can interrupt an attempt.
	maxLoans = 5
)

// verdicts has what was found out about some suspects. It is kept if a loan is interrupted, since that loan may have repaired some.
type verdicts struct {
	// repair says whether what is found is to be set right.
	repair   bool
	found    map[string]Finding
	repaired map[string]bool
	// inTransit has the keys that were not judged, as a change of theirs is on its way.
	inTransit map[string]bool
}

func newVerdicts(repair bool) verdicts {
	return verdicts{repair: repair, found: map[string]Finding{}, repaired: map[string]bool{}, inTransit: map[string]bool{}}
}

// right returns those of the examined keys that were judged, and not found wrong.
func (v verdicts) right(keys []string) []string {
	return slices.DeleteFunc(slices.Clone(keys), func(key string) bool {
		_, wrong := v.found[key]
		return wrong || v.inTransit[key]
	})
}

// decide compares the suspects while the stream stands still, repairs them if asked to, and saves.
func (j *job) decide(ctx context.Context) error {
	for keys := range slices.Chunk(j.suspects, suspectsPerLoan) {
		v := newVerdicts(j.repair)
		err := j.borrow(ctx, func(ctx context.Context, loan *delivery.Loan) error { return j.examine(ctx, loan, keys, v) })
		if err != nil {
			return err
		}
		for _, key := range keys {
			if finding, wrong := v.found[key]; wrong {
				j.count(finding)
			}
		}
		j.counts.Repaired += int64(len(v.repaired))
	}
	j.suspects = nil
	return j.save(ctx, j.pool)
}

// borrow runs use while the stream stands still, and again if a control interrupts that.
func (j *job) borrow(ctx context.Context, use func(context.Context, *delivery.Loan) error) error {
	err := delivery.ErrInterrupted
	for attempt := 0; attempt < maxLoans && errors.Is(err, delivery.ErrInterrupted); attempt++ {
		err = j.lender.Borrow(ctx, j.streamID, j.cursor.Generation, use)
	}
	return err
}

func (j *job) count(finding Finding) {
	switch finding.Kind {
	case connector.Missing:
		j.counts.Missing++
	case connector.Extra:
		j.counts.Extra++
	case connector.Different:
		j.counts.Different++
	}
	if len(j.findings) < MaxFindings {
		j.findings = append(j.findings, finding)
	}
}

// excuseInTransit marks the keys that cannot be judged, since the target may or may not have their latest change yet.
func (j *job) excuseInTransit(ctx context.Context, loan *delivery.Loan, keys []string, v verdicts) error {
	erasure, head, err := j.store.LastErasure(ctx, max(j.cursor.Searched, loan.Position))
	if err != nil {
		return err
	}
	j.cursor.Unsettled, j.cursor.Searched = max(j.cursor.Unsettled, loan.Unsettled, erasure), head
	var ids []string
	for _, key := range keys {
		if isID(key) {
			ids = append(ids, j.feed.RecordID(key))
		}
	}
	inTransit, err := j.store.InTransit(ctx, loan.Position, j.cursor.Unsettled, ids)
	if err != nil {
		return err
	}
	concerned, err := j.store.Concerned(ctx, j.feed.Selection(), loan.Position, j.cursor.Unsettled, ids)
	clear(v.inTransit)
	for _, id := range slices.Concat(inTransit, concerned) {
		v.inTransit[j.feed.KeyOf(id)] = true
	}
	return err
}

// examine judges the keys as of the loan's position. A record with a parked or dismissed change is judged like any other.
func (j *job) examine(ctx context.Context, loan *delivery.Loan, keys []string, v verdicts) error {
	if err := j.excuseInTransit(ctx, loan, keys, v); err != nil {
		return err
	}
	dealtWith := maps.Clone(v.inTransit)
	settled := slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return !isID(key) || dealtWith[key] })
	for items, err := range j.feed.CurrentPages(ctx, loan.Position, settled) {
		if err != nil {
			return err
		}
		var made []delivery.Item
		var failed []string
		for _, item := range items {
			dealtWith[item.Key] = true
			if item.Failure == "" {
				made = append(made, item)
			} else {
				failed = append(failed, item.Key)
			}
		}
		if err := j.judgeFailed(ctx, loan, failed, v); err != nil {
			return err
		}
		if err := j.judge(ctx, loan, made, v); err != nil {
			return err
		}
	}
	var unwanted []delivery.Item
	for _, key := range keys {
		if !dealtWith[key] {
			unwanted = append(unwanted, loan.Deletion(key))
		}
	}
	return j.judge(ctx, loan, unwanted, v)
}

// judge notes which of the items the target does not hold. A repair counts once it has been read back.
func (j *job) judge(ctx context.Context, loan *delivery.Loan, items []delivery.Item, v verdicts) error {
	wrong, differences, err := j.sift(ctx, loan, items, v)
	if err != nil {
		return err
	}
	for i, difference := range differences {
		v.found[wrong[i].Key] = Finding{Kind: difference.Kind, Key: wrong[i].Key, Fields: difference.Fields}
	}
	if len(wrong) == 0 || !v.repair || !loan.Sending {
		return nil
	}
	if err := loan.Overwrite(ctx, wrong); err != nil {
		return err
	}
	_, _, err = j.sift(ctx, loan, wrong, v)
	return err
}

// sift returns the items that are wrong in the target, and how. An item that was wrong before and is right now counts as repaired.
func (j *job) sift(ctx context.Context, loan *delivery.Loan, items []delivery.Item, v verdicts) (wrong []delivery.Item, _ []connector.Difference, _ error) {
	rows := make([]connector.Row, len(items))
	for i := range items {
		rows[i] = items[i].Row
	}
	differences, err := j.compare(ctx, rows)
	if err != nil || len(rows) == 0 {
		return nil, nil, err
	}
	if err := loan.Check(ctx); err != nil {
		return nil, nil, err
	}
	for i := range items {
		if _, found := v.found[items[i].Key]; found && v.repair {
			v.repaired[items[i].Key] = true
		}
	}
	for _, difference := range differences {
		wrong = append(wrong, items[difference.Index])
		delete(v.repaired, items[difference.Index].Key)
	}
	return wrong, differences, nil
}
