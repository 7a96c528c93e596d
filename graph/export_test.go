package graph

import (
	"github.com/vektah/gqlparser/v2"

	"github.com/sluice/sluice/graph/generated"
)

// Estimate returns the cost of one of a document's operations, without running it.
func Estimate(document, operation string, variables map[string]any) (float64, error) {
	parsed, errs := gqlparser.LoadQueryWithRules(generated.NewExecutableSchema(generated.Config{}).Schema(), document, nil)
	if errs != nil {
		return 0, errs
	}
	return cost(parsed.Operations.ForName(operation).SelectionSet, variables), nil
}
