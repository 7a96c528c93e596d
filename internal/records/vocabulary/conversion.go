package vocabulary

import (
	"errors"
	"strings"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/records/record"
	"github.com/sluice/sluice/internal/records/spelling"
)

// ParseConversion checks how a user wants stored texts read. The path of a fault starts with a parameter's name.
func ParseConversion(decimalSeparator string, dateFormats, nulls []string) (how record.Conversion, err error) {
	how.DecimalSeparator, err = spelling.ParseDecimalSeparator(decimalSeparator)
	faults := []error{fault.At(err, "decimalSeparator")}
	for i, source := range dateFormats {
		pattern, err := spelling.ParseDatePattern(source)
		how.DatePatterns, faults = append(how.DatePatterns, pattern), append(faults, fault.At(err, "dateFormats", i))
	}
	for _, text := range nulls {
		how.Nulls = append(how.Nulls, strings.TrimSpace(text))
	}
	return how, errors.Join(faults...)
}
