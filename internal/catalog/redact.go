package catalog

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
)

// A user may have typed one of a record's values into a filter or an action. When that record is erased, each
// package that stores definitions uses this file to take the value out of them.

// Erased stands in for an erased value.
const Erased = "[erased]"

// TypedTexts is the JSON path to what users type into filters and actions, at any depth of a definition.
const TypedTexts = `lax $.** ? (@.type() == "object").keyvalue() ? (@.key == "value" || @.key == "find" || @.key == "replacement").value[*] ? (@.type() == "string")`

// Mentions is the SQL for "the definition in this column has one of the texts in $1".
func Mentions(column string) string {
	return fmt.Sprintf("exists (select from jsonb_path_query(%s, '%s') typed where typed #>> '{}' = any($1))", column, TypedTexts)
}

// Redact replaces the values with Erased in a column of definitions.
func Redact(ctx context.Context, tx pgx.Tx, c database.Column, values []string) error {
	rows, _ := tx.Query(ctx, fmt.Sprintf("select distinct %[1]s::text, %[1]s from %s where %s and %s", c.Name, c.Table, c.Where, Mentions(c.Name)), values)
	batch := &pgx.Batch{}
	var stored string
	var definition any
	_, err := pgx.ForEachRow(rows, []any{&stored, &definition}, func() error {
		batch.Queue(fmt.Sprintf("update %s set %s = $2 where %s and %[2]s = $1::text::jsonb", c.Table, c.Name, c.Where),
			stored, withoutValues(definition, values, false))
		definition = nil
		return nil
	})
	if err == nil {
		err = tx.SendBatch(ctx, batch).Close()
	}
	return fault.Wrap(err, "redact "+c.Table+"."+c.Name)
}

// withoutValues replaces values where TypedTexts finds them. typed says that the path leads to node.
func withoutValues(node any, values []string, typed bool) any {
	switch node := node.(type) {
	case map[string]any:
		for name, member := range node {
			node[name] = withoutValues(member, values, name == "value" || name == "find" || name == "replacement")
		}
	case []any:
		for i, item := range node {
			node[i] = withoutValues(item, values, typed)
		}
	case string:
		if typed && slices.Contains(values, node) {
			return Erased
		}
	}
	return node
}
