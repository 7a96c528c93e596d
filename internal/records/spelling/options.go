package spelling

import (
	"github.com/sluice/sluice/internal/base/datepattern"
	"github.com/sluice/sluice/internal/base/fault"
)

// ParseDecimalSeparator reads "." or ",". It returns 0 for "".
func ParseDecimalSeparator(text string) (byte, error) {
	switch text {
	case "":
		return 0, nil
	case ".", ",":
		return text[0], nil
	}
	return 0, fault.Invalid("%s is not a decimal separator; use . or ,", fault.Quote(text))
}

// ParseDatePattern compiles a pattern that gives a whole date.
func ParseDatePattern(source string) (*datepattern.Pattern, error) {
	pattern, err := datepattern.Compile(source)
	if err != nil {
		return nil, err
	}
	if !pattern.HasYear() {
		return nil, fault.Invalid("the pattern %s has no year; add yyyy", fault.Quote(source))
	}
	return pattern, nil
}
