package manifest

import (
	"context"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog"
)

const (
	kindTerm       = "term"
	kindStream     = "stream"
	kindConnection = "connection"
	kindPipeline   = "pipeline"
)

// kind is a kind of document.
type kind struct {
	name  string
	apply func(*Service, context.Context, *catalog.Tx, *document, *Result) error
	list  func(*Service, context.Context) ([]printable, error)
}

// kinds are in the order of their dependencies, but for append and change streams, which depend on nothing.
var kinds = []kind{
	{"vocabulary", (*Service).applyVocabulary, (*Service).vocabulariesToPrint},
	{"secret", (*Service).applySecret, (*Service).secretsToPrint},
	{"target", (*Service).applyTarget, (*Service).targetsToPrint},
	{kindTerm, (*Service).applyTerm, (*Service).termsToPrint},
	{kindStream, (*Service).applyStream, (*Service).streamsToPrint},
	{kindConnection, (*Service).applyConnection, (*Service).connectionsToPrint},
	{kindPipeline, (*Service).applyPipeline, (*Service).pipelinesToPrint},
}

var kindNames = func() (names []string) {
	for _, k := range kinds {
		names = append(names, k.name)
	}
	return names
}()

func kindNamed(name string) kind { return kinds[slices.Index(kindNames, name)] }

func unknownKind(kind string) error {
	return fault.Invalid("the kind is one of %s, not %s", strings.Join(kindNames, ", "), fault.Quote(kind))
}

// rank says when the document is applied. Lower ranks come first.
func (d *document) rank() int {
	if d.holdsData {
		return -1
	}
	return slices.Index(kindNames, d.Kind)
}
