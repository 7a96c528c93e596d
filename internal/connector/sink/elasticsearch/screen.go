package elasticsearch

import (
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
)

var _ connector.Screener = Connector{}

// narrowTypes tells, for each field type that cannot hold every value of its columns, whether a canonical text fits.
var narrowTypes = map[string]func(text string) bool{
	"byte":       fitsInteger(8),
	"short":      fitsInteger(16),
	"integer":    fitsInteger(32),
	"float":      isFinite(32),
	"double":     isFinite(64),
	"date_nanos": fitsNanoseconds,
}

func fitsInteger(bits int) func(string) bool {
	return func(text string) bool {
		_, err := strconv.ParseInt(text, 10, bits)
		return err == nil
	}
}

func isFinite(bits int) func(string) bool {
	return func(text string) bool {
		_, err := strconv.ParseFloat(text, bits)
		return err == nil
	}
}

func fitsNanoseconds(text string) bool {
	instant, err := value.ParseTime(text)
	return err == nil && !instant.Before(time.Unix(0, 0)) && !instant.After(time.Unix(0, math.MaxInt64))
}

// Screen implements connector.Screener.
func (Connector) Screen(_ connector.Settings, container connector.Container) func(*connector.Row) string {
	types := make([]string, len(container.Columns))
	for i, column := range container.Columns {
		field, _ := columnField(column) // The container has passed Validate.
		types[i] = typeOf(field)
	}
	return func(row *connector.Row) string {
		if container.Mode == connector.Synchronized && row.Change == connector.Delete {
			return ""
		}
		for i, fieldType := range types {
			if fits := narrowTypes[fieldType]; fits != nil && row.Values[i].Present && !fits(row.Values[i].Text) {
				return fmt.Sprintf("the value of %q is out of range for the type %s; give its mapping a wider type, or keyword",
					container.Columns[i].Name, fieldType)
			}
		}
		// A plan's rows of golden records may come without their keys, which always fit.
		if container.Mode == connector.Synchronized && len(row.Key) > maxIDBytes {
			return badID(row.Key)
		}
		return ""
	}
}

func badID(key string) string {
	return fmt.Sprintf("the key has %d bytes, and a document's _id needs 1 to %d", len(key), maxIDBytes)
}
