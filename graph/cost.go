package graph

import (
	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/sluice/sluice/internal/base/page"
	"github.com/sluice/sluice/internal/monitor"
)

const (
	// statementCost is the price of a field that asks the database for each row anew. Other fields cost 1.
	statementCost = 100
	// scanCost is the price of a field that may read every record.
	scanCost = 50_000
	// outsideCost is the price of a field that asks another system.
	outsideCost = 2000
	// What a list without pages is taken to hold.
	usualItems   = 10
	usualStreams = 100
)

// ownStatement has the fields, paged ones aside, that are not loaded for a whole list at once.
var ownStatement = map[string]bool{
	"Stream.warnings": true, "Stream.activity": true, "Stream.definitionDiff": true, "Record.streams": true,
	"Flow.activity": true, "Connection.activity": true, "Pipeline.activity": true,
}

// scans has those fields. A page of records is counted once, however often totalCount is selected.
var scans = map[string]bool{
	"Query.records": true, "Stream.unmappedKeys": true, "Query.plan": true, "Query.planUpdate": true, "Query.planRestore": true,
	"Query.planTerm": true,
}

// cost estimates the work of validated selections: each field's price, times the sizes of the lists that it is in.
// It goes by the schema's conventions, so that a new field has a price without anyone thinking of it.
func cost(selections ast.SelectionSet, variables map[string]any) (total float64) {
	for _, selection := range selections {
		switch s := selection.(type) {
		case *ast.Field:
			total += price(s) + float64(size(s, variables))*cost(s.SelectionSet, variables)
		case *ast.InlineFragment:
			total += cost(s.SelectionSet, variables)
		case *ast.FragmentSpread:
			total += cost(s.Definition.SelectionSet, variables)
		}
	}
	return total
}

func price(field *ast.Field) float64 {
	parent := field.ObjectDefinition.Name
	if scans[parent+"."+field.Name] {
		return scanCost
	}
	if parent+"."+field.Name == "Connection.sourceLag" {
		return outsideCost
	}
	if parent == "Query" || parent == "Mutation" || isPaged(field) || ownStatement[parent+"."+field.Name] {
		return statementCost
	}
	return 1
}

func isPaged(field *ast.Field) bool { return field.Definition.Arguments.ForName("first") != nil }

// size returns how many times a field's selections are resolved. An argument that is
// out of bounds counts as the bound, so that the resolver gets to say what is wrong with it.
func size(field *ast.Field, variables map[string]any) int {
	argument := func(name string, bound int) int {
		n, _ := graphql.UnmarshalInt(field.ArgumentMap(variables)[name])
		return min(max(n, 1), bound)
	}
	switch {
	case isPaged(field):
		return argument("first", page.MaxSize)
	case field.Definition.Arguments.ForName("stepMinutes") != nil:
		return max(argument("minutes", monitor.MaxActivityMinutes)/argument("stepMinutes", monitor.MaxActivityMinutes), 1)
	case field.Definition.Type.Elem == nil, field.ObjectDefinition.Fields.ForName("pageInfo") != nil:
		return 1
	case field.Definition.Type.Name() == "StreamChange": // The first event has every stream.
		return page.MaxSize
	case field.Definition.Type.Name() == "Stream":
		return usualStreams
	}
	return usualItems
}
