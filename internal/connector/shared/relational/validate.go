package relational

import (
	"errors"
	"regexp"
	"strings"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
)

// Rules are one database's limits on names and columns.
type Rules struct {
	Product    string
	MaxColumns int
	// Fold normalizes a name, so that names that the database treats as equal compare equal.
	Fold func(name string) string
	// CheckName is given valid text that is not empty. kind is "table", say.
	CheckName func(kind, name string) error
	// CheckColumn is given a column whose name has passed.
	CheckColumn func(connector.Column) error
}

// Validate implements connector.Connector's Validate.
func (r Rules) Validate(container connector.Container) error {
	faults := []error{fault.At(r.validateTableNames(container), "name")}
	seen := map[string]string{}
	for i, column := range container.Columns {
		if i == r.MaxColumns {
			return errors.Join(append(faults, fault.At(fault.Limit(
				"a %s table holds at most %d columns and this one has %d; export fewer fields",
				r.Product, r.MaxColumns, len(container.Columns)), "columns", i))...)
		}
		folded := r.Fold(column.Name)
		faults = append(faults, fault.At(r.validateColumn(column, seen[folded]), "columns", i))
		seen[folded] = column.Name
	}
	return errors.Join(faults...)
}

func (r Rules) validateTableNames(container connector.Container) error {
	if name := r.Fold(container.Name); strings.HasPrefix(name, CheckpointTable) || strings.HasPrefix(name, StagingPrefix) || strings.HasPrefix(name, LedgerPrefix) {
		return fault.Invalid("names that start with %s, %s or %s are Sluice's own; choose another", CheckpointTable, StagingPrefix, LedgerPrefix)
	}
	// Constraint names need no check, because the database chooses them.
	for _, table := range Tables(container) {
		if err := r.ValidateName("table", table.Name); err != nil {
			return err
		}
	}
	return nil
}

func (r Rules) validateColumn(column connector.Column, earlier string) error {
	if err := r.ValidateName("column", column.Name); err != nil {
		return err
	}
	if earlier == column.Name {
		return fault.Invalid("two columns are named %q; rename one", column.Name)
	}
	if earlier != "" {
		return fault.Invalid("%s takes the column names %q and %q for the same; rename one", r.Product, earlier, column.Name)
	}
	return r.CheckColumn(column)
}

// ValidateName refuses a name that a schema, table or column cannot have.
func (r Rules) ValidateName(kind, name string) error {
	if name == "" {
		return fault.Invalid("a %s needs a name", kind)
	}
	if err := value.CheckText(name); err != nil {
		return fault.Invalid("the %s name %s %v", kind, fault.Quote(name), err)
	}
	return r.CheckName(kind, name)
}

var nativeSyntax = regexp.MustCompile(`^([a-z][a-z0-9 ]*?) ?(?:\( ?(\d{1,8}|max) ?(?:, ?(\d{1,4}) ?)?\))?$`)

// SplitNative takes apart a type such as "DECIMAL(18, 2)", in lower case. What
// is missing is "", as is everything if the text has another form.
func SplitNative(native string) (base, size, scale string) {
	parts := nativeSyntax.FindStringSubmatch(strings.Join(strings.Fields(strings.ToLower(native)), " "))
	if parts == nil {
		return "", "", ""
	}
	return parts[1], parts[2], parts[3]
}

// CannotWiden is Extend's fault for a column whose values would not survive its new type.
func CannotWiden(table, column, wanted string) error {
	return fault.Conflict("column %q of table %q holds values that may not fit in %s; drop or rename the column, or give the field another name",
		column, table, wanted)
}

// Unsuitable is the fault for a column whose Native type is none of those that hold its values.
func Unsuitable(column connector.Column, suitable []string) error {
	return fault.Invalid("column %q holds %s values and cannot have the type %s; use one of %s",
		column.Name, column.Type, fault.Quote(column.Native), strings.Join(suitable, ", "))
}
