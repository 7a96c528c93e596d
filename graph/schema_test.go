package graph_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/sluice/sluice/internal/export/filter"
)

const schemaFile = "../schema.graphql"

func readSchema(t *testing.T) string {
	t.Helper()
	text, err := os.ReadFile(schemaFile)
	require.NoError(t, err)
	return string(text)
}

func undescribed(source string) (names []string) {
	check := func(name, description string) {
		if strings.TrimSpace(description) == "" && !strings.Contains(name, "__") {
			names = append(names, name)
		}
	}
	for name, definition := range gqlparser.MustLoadSchema(&ast.Source{Input: source}).Types {
		check(name, definition.Description)
		for _, field := range definition.Fields {
			check(name+"."+field.Name, field.Description)
			for _, argument := range field.Arguments {
				check(name+"."+field.Name+"("+argument.Name+")", argument.Description)
			}
		}
		for _, value := range definition.EnumValues {
			check(name+"."+value.Name, value.Description)
		}
	}
	return names
}

func TestEverythingInTheSchemaIsDescribed(t *testing.T) {
	t.Parallel()
	require.Empty(t, undescribed(readSchema(t)))
	require.ElementsMatch(t, []string{"Query", "Query.a", "Query.a(b)", "E", "E.V", "I", "I.c"},
		undescribed(`type Query { a(b: I): E } enum E { V } input I { c: Int }`))
}

func TestTheSchemaListsEveryFilterOperator(t *testing.T) {
	t.Parallel()
	var listed []filter.Op
	for _, value := range gqlparser.MustLoadSchema(&ast.Source{Input: readSchema(t)}).Types["Operator"].EnumValues {
		listed = append(listed, filter.Op(strings.ToLower(value.Name)))
	}
	require.Equal(t, filter.Ops, listed)
}

func TestTheCheckForBreakingChangesTellsThemFromAdditions(t *testing.T) {
	t.Parallel()
	check := func(old, replacement string) (string, error) {
		require.Contains(t, readSchema(t), old)
		edited := filepath.Join(t.TempDir(), "schema.graphql")
		require.NoError(t, os.WriteFile(edited, []byte(strings.Replace(readSchema(t), old, replacement, 1)), 0o600))
		output, err := script(t, nil, "breaking", schemaFile, edited).CombinedOutput()
		return string(output), err
	}
	output, err := check("  version: String!", "  version: String!\n  more: Int")
	require.NoError(t, err, output)

	output, err = check("  version: String!", "  release: String!")
	require.Error(t, err)
	require.Equal(t, "Query.version was removed.\n", output)

	output, err = check("dropData: Boolean! = false", "dropData: Boolean! = true")
	require.Error(t, err)
	require.Contains(t, output, "dropData")
}
