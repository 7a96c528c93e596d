package graph

import (
	"context"
	"encoding/json"
	"reflect"
	"strconv"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"
)

// exactNumbers keeps every digit of the numbers that an operation spells out in
// a Literal or an Object. gqlparser would read them as float64, while variables
// arrive as json.Number; so each becomes a variable. This edits the parsed
// document, which therefore must not be cached.
type exactNumbers struct{}

func (exactNumbers) ExtensionName() string                   { return "ExactNumbers" }
func (exactNumbers) Validate(graphql.ExecutableSchema) error { return nil }

func (exactNumbers) MutateOperationContext(_ context.Context, op *graphql.OperationContext) *gqlerror.Error {
	if op.Variables == nil {
		op.Variables = map[string]any{}
	}
	lifter := numberLifter(op.Variables)
	for _, variable := range op.Operation.VariableDefinitions {
		if variable.DefaultValue == nil {
			continue
		}
		// Defaults have been read already. A default that is in use is read again.
		rounded, _ := variable.DefaultValue.Value(nil)
		if lifter.inValue(variable.DefaultValue, false); reflect.DeepEqual(rounded, op.Variables[variable.Variable]) {
			op.Variables[variable.Variable], _ = variable.DefaultValue.Value(op.Variables)
		}
	}
	lifter.inSelections(op.Operation.SelectionSet)
	for _, fragment := range op.Doc.Fragments {
		lifter.inSelections(fragment.SelectionSet)
	}
	return nil
}

// numberLifter is the variables that numbers are moved into.
type numberLifter map[string]any

func (l numberLifter) inSelections(selections ast.SelectionSet) {
	for _, selection := range selections {
		switch selection := selection.(type) {
		case *ast.Field:
			for _, argument := range selection.Arguments {
				l.inValue(argument.Value, false)
			}
			l.inSelections(selection.SelectionSet)
		case *ast.InlineFragment:
			l.inSelections(selection.SelectionSet)
		}
	}
}

func (l numberLifter) inValue(v *ast.Value, exact bool) {
	exact = exact || v.Definition != nil && v.Definition.OneOf("Literal", "Object")
	if exact && (v.Kind == ast.IntValue || v.Kind == ast.FloatValue) {
		name := "#" + strconv.Itoa(len(l)) // No operation can declare this name.
		l[name] = json.Number(v.Raw)
		v.Kind, v.Raw = ast.Variable, name
	}
	for _, child := range v.Children {
		l.inValue(child.Value, exact)
	}
}
