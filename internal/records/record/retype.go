package record

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/records/field"
	"github.com/sluice/sluice/internal/records/spelling"
)

// maxMisfits is how many values that do not convert are listed.
const maxMisfits = 99

// Conversion says how stored texts are read when their key gets another type.
type Conversion struct {
	spelling.Options
	// Nulls are the texts that mean no value, as a blank one does.
	Nulls []string
}

// retyping is the change of one key's type.
type retyping struct {
	// key has the new type.
	key       field.Field
	from      value.Type
	nulls     []string
	spelling  *spelling.Column
	givesCode bool
}

// storedValue is a record's value of the key that is retyped.
type storedValue struct {
	code field.Code
	text string
}

// retypeCheck is what a change of type would do to the stored values.
type retypeCheck struct {
	values, changed, removed, misfits int64
	faults                            []error
	// zeroLosses counts the values that lose leading zeros, and firstLoss describes one.
	zeroLosses int64
	firstLoss  string
}

// retype gives a key a new type, and adds what it finds to declared. A value whose
// text changes, as 007 does on becoming an integer, makes a new version of its record.
func (s *Store) retype(ctx context.Context, tx pgx.Tx, r *retyping, declared *Declared) error {
	check, err := r.check(ctx, tx)
	// A later value may have shown what an earlier 01/02/2024 means.
	if err == nil && r.spelling.Settle() {
		check, err = r.check(ctx, tx)
	}
	if err != nil {
		return fmt.Errorf("check the values of %s: %w", r.key.Name, err)
	}
	declared.Misfits += check.misfits
	if check.zeroLosses > 0 {
		loss := fmt.Sprintf("As %s, %s loses the leading zeros in %d of its %d values: %s. Changing the type back does not restore them.",
			r.key.Type, r.key.Name, check.zeroLosses, check.values, check.firstLoss)
		declared.Notices, declared.Losses = append(declared.Notices, loss), append(declared.Losses, loss)
	}
	declared.Notices = append(declared.Notices, r.notices(check)...)
	if check.misfits > int64(len(check.faults)) {
		check.faults = append(check.faults, fault.Invalid("%d more values of %s cannot become %s: %d of its %d in all",
			check.misfits-maxMisfits, r.key.Name, r.key.Type, check.misfits, check.values))
	}
	if check.misfits > 0 {
		return errors.Join(check.faults...)
	}
	if err := saveKeys(ctx, tx, map[string]field.Field{field.Fold(r.key.Name): r.key}); err != nil {
		return fmt.Errorf("save the type of %s: %w", r.key.Name, err)
	}
	if check.changed == 0 {
		return nil
	}
	return r.eachPage(ctx, tx, func(page []storedValue) error { return s.rewrite(ctx, tx, r, page) })
}

func newRetyping(ctx context.Context, tx pgx.Tx, key field.Field, to value.Type, how Conversion) (*retyping, error) {
	roles, err := RolesOf(ctx, tx, []string{key.Name})
	if err != nil {
		return nil, fmt.Errorf("read the roles of %s: %w", key.Name, err)
	}
	if key.Type != value.Text {
		how.DecimalSeparator = '.' // Only a text can be spelled in another way.
	}
	return &retyping{
		key: field.Field{Name: key.Name, Type: to}, from: key.Type, nulls: how.Nulls, spelling: spelling.NewColumn(how.Options),
		givesCode: slices.ContainsFunc(roles, func(role KeyRole) bool { return role.Role == RoleCode }),
	}, nil
}

// eachPage visits the key's current values.
func (r *retyping) eachPage(ctx context.Context, tx pgx.Tx, visit func([]storedValue) error) error {
	at, err := Head(ctx, tx)
	if err != nil {
		return err
	}
	selection := Selection{Fields: []field.Field{{Name: field.OriginEntityCode, Type: value.Text}, {Name: r.key.Name, Type: value.Text}}}
	for after := int64(0); after < at; {
		page, err := snapshot(ctx, tx, selection, at, after, groupSize)
		if err != nil {
			return err
		}
		after = page.Next
		var values []storedValue
		for _, e := range page.Entries {
			if e.Values[1].Present {
				values = append(values, storedValue{code: field.Code(e.Values[0].Text), text: e.Values[1].Text})
			}
		}
		if err := visit(values); err != nil {
			return err
		}
	}
	return nil
}

// convert reads a stored value as an import reads a cell.
func (r *retyping) convert(stored storedValue) (value.Input, error) {
	trimmed := strings.TrimSpace(stored.text)
	if r.from == value.Text && (trimmed == "" || slices.Contains(r.nulls, trimmed)) {
		return value.Input{}, nil
	}
	text, err := r.spelling.Parse(r.key.Type, stored.text)
	if err != nil {
		return value.Input{}, errors.New(strings.ReplaceAll(err.Error(), "COLUMN=", ""))
	}
	converted := value.Input{Text: text, Type: r.key.Type}
	part := field.KeyPart(stored.text, converted)
	if r.givesCode && r.from == value.Text && part != stored.text && strings.Contains(stored.code.Key(), stored.text) {
		return value.Input{}, fmt.Errorf("gives the record its code. As %s, the next import would make a second record; keep this key as text", fault.Quote(part))
	}
	return converted, nil
}

func (r *retyping) check(ctx context.Context, tx pgx.Tx) (*retypeCheck, error) {
	check := &retypeCheck{}
	return check, r.eachPage(ctx, tx, func(page []storedValue) error {
		for _, stored := range page {
			r.checkValue(stored, check)
		}
		return nil
	})
}

func (r *retyping) checkValue(stored storedValue, check *retypeCheck) {
	check.values++
	converted, err := r.convert(stored)
	switch {
	case err != nil:
		check.misfits++
		if len(check.faults) < maxMisfits {
			check.faults = append(check.faults, fault.Invalid("%s cannot become %s: in record %s, %s %v", r.key.Name, r.key.Type, stored.code, fault.Quote(stored.text), err))
		}
	case converted.IsNull():
		check.changed++
		check.removed++
	case converted.Text != stored.text:
		check.changed++
		if !spelling.LosesZeros(r.key.Type, stored.text) {
			return
		}
		check.zeroLosses++
		if check.firstLoss == "" {
			check.firstLoss = fmt.Sprintf("%s becomes %s in record %s", fault.Quote(stored.text), converted.Text, stored.code)
		}
	}
}

func (r *retyping) notices(check *retypeCheck) (notices []string) {
	if check.removed > 0 {
		notices = append(notices, fmt.Sprintf("As %s, %s loses the %d of its %d values that are blank or mean no value.", r.key.Type, r.key.Name, check.removed, check.values))
	}
	if inferred := r.spelling.Inferred(); inferred != "" {
		notices = append(notices, fmt.Sprintf("In %s %s, as its other values show.", r.key.Name, inferred))
	}
	return notices
}

// rewrite stores the converted values of one page. The names and edges that the key gives follow.
func (s *Store) rewrite(ctx context.Context, tx pgx.Tx, r *retyping, page []storedValue) error {
	changes := map[uuid.UUID]Property{}
	for _, stored := range page {
		converted, err := r.convert(stored)
		if err != nil {
			return fmt.Errorf("convert a checked value of %s: %w", r.key.Name, err)
		}
		if converted.IsNull() || converted.Text != stored.text {
			changes[stored.code.ID()] = Property{Key: r.key.Name, Input: converted, Written: stored.text}
		}
	}
	if len(changes) == 0 {
		return nil
	}
	a, keys, err := s.lockLog(ctx, tx)
	if err != nil {
		return err
	}
	a.before, err = latest(ctx, tx, slices.Collect(maps.Keys(changes)))
	if err != nil {
		return err
	}
	for id, change := range changes {
		before := a.before[id]
		next := *before
		next.Properties = maps.Clone(before.Properties)
		next.Properties[change.Key] = change.Input.Text
		if change.Input.IsNull() {
			delete(next.Properties, change.Key)
		}
		// The value is only spelled anew, so a name or edge that was set in another way stays.
		rules := slices.DeleteFunc(slices.Clone(keys.rulesFor(before.Code)), func(rule KeyRule) bool { return !obeys(before, rule) })
		f := keyFollower{before: before, next: &next, write: &Write{Properties: []Property{change}}, keys: keys, rules: rules}
		if err := f.follow(); err != nil {
			return err
		}
		a.add(id, next.Code, &next)
	}
	if err := a.flush(ctx); err != nil {
		return err
	}
	return keys.save(ctx, tx)
}
