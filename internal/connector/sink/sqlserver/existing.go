package sqlserver

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/shared/relational"
	"github.com/sluice/sluice/internal/connector/shared/relational/existing"
)

// maxIndexBytes is the room for a key in an index that is not clustered.
const maxIndexBytes = 1700

// Existing implements connector.Matcher.
func (t *target) Existing() connector.ExistingTarget { return existing.NewTarget(database{t}) }

// database implements existing.Database.
type database struct{ *target }

func (d database) Dialect() *existing.Dialect {
	return &existing.Dialect{
		Rules:      rules,
		Quote:      func(name string) string { return quote(name) },
		QuoteTable: func(name string) string { return quote(d.schema, name) },
		UUID:       existing.Form{Type: typeGUID},
		Text:       existing.Form{Type: unlimitedText},
		AsText:     asText,
		Update: func(table, alias, assignments, from, where string) string {
			return fmt.Sprintf("update %[2]s set %[3]s\nfrom %[4]s cross join %[1]s %[2]s\nwhere %[5]s", table, alias, assignments, from, where)
		},
		Delete: func(table, alias, from, where string) string {
			return fmt.Sprintf("delete %[2]s\nfrom %[3]s cross join %[1]s %[2]s\nwhere %[4]s", table, alias, from, where)
		},
		KeyFits: func(key []value.Value) bool {
			bytes := 0
			for _, v := range key {
				bytes += 2 * utf16Length(v.Text)
			}
			return bytes <= maxIndexBytes
		},
		Refusal: refusal,
	}
}

const unlimitedText = "nvarchar(max)"

func asText(expression string) string {
	return fmt.Sprintf("cast(%s as %s) collate %s", expression, unlimitedText, keyCollation)
}

func (d database) Open(ctx context.Context, ledger connector.Container, access existing.Access, work func(existing.Session) error) error {
	if access == existing.Creating {
		if err := d.createCheckpointTables(ctx); err != nil {
			return err
		}
	}
	return retry(ctx, func() error { return work(&session{target: d.target, ledger: ledger}) })
}

// session implements existing.Session. Like every write here it holds no lock between requests.
// So each try runs the earlier ones again and is rolled back, and the commit runs them all.
type session struct {
	target *target
	ledger connector.Container
	at     *state
	tried  []existing.Statement
}

func (s *session) Checkpoint(ctx context.Context) (_ *relational.Checkpoint, err error) {
	s.at, err = s.target.readStateOf(ctx, s.ledger, []string{s.ledger.Name, existing.ClaimsOf(s.ledger.Name)})
	if err != nil {
		return nil, err
	}
	return &s.at.Checkpoint, nil
}

const selectNotes = `set lock_timeout 5000;
select notes from %[3]s where left(container, len(@prefix)) = @prefix and object_id(quotename(@schema) + '.' + quotename(container)) is not null;`

func (s *session) Notes(ctx context.Context, prefix string) (map[string]relational.Note, error) {
	rows, err := request(ctx, s.target.pool, s.target.checkpointSQL(selectNotes), text("prefix", prefix), text("schema", s.target.schema))
	all := map[string]relational.Note{}
	for _, row := range rows {
		var notes map[string]relational.Note
		if err := json.Unmarshal([]byte(row[0]), &notes); err != nil {
			return nil, fmt.Errorf("read the table %s: %w", notesTable, err)
		}
		maps.Copy(all, notes)
	}
	return all, err
}

func (s *session) RequireVisible(ctx context.Context, name string) error {
	return s.target.requireAllRowsVisible(ctx, s.target.named(name))
}

func (s *session) Query(ctx context.Context, query existing.Statement, see func([]string)) error {
	document := newBatchDocument()
	script := "set lock_timeout 5000;\n" + render(query, &document)
	var fields []string
	return scan(ctx, s.target.pool, script, []any{document.parameter()}, func(found []sql.NullString) {
		fields = fields[:0]
		for _, field := range found {
			fields = append(fields, field.String)
		}
		see(fields)
	})
}

func (s *session) Try(ctx context.Context, statements []existing.Statement) error {
	statements = slices.Concat(s.tried, statements)
	trial := s.target.containerScript(s.ledger)
	trial.trial = true
	addStatements(trial, statements)
	if _, err := trial.run(ctx); err != nil {
		return err
	}
	s.tried = statements
	return nil
}

func (s *session) Undo(context.Context) error {
	s.tried = nil
	return nil
}

func (s *session) Commit(ctx context.Context, ending existing.Ending) error {
	e := &editor{at: s.at, script: s.target.containerScript(s.ledger)}
	if ending.Token != "" || ending.Next != nil || ending.Forget {
		e.script = s.at.guardedScript()
	}
	addStatements(e.script, slices.Concat(s.tried, ending.Statements))
	switch {
	case ending.Token != "":
		e.script.add(s.target.checkpointSQL(updateToken), text("token", ending.Token))
	case ending.Forget:
		e.forget()
	case ending.Next != nil:
		e.Save(*ending.Next)
	}
	_, err := e.script.run(ctx)
	return err
}

func addStatements(s *script, statements []existing.Statement) {
	document := newBatchDocument()
	for _, statement := range statements {
		if statement.List.Forms == nil { // It may use a table that the script has just made.
			s.addNested(render(statement, &document))
		} else {
			s.add(render(statement, &document))
		}
	}
	s.args = append(s.args, document.parameter())
}

// render adds a statement's list to the document, and returns its SQL.
func render(statement existing.Statement, document *batchDocument) string {
	var list, hint string
	if statement.List.Forms != nil {
		// OPENJSON gives no estimate of its rows, so the joins are told to seek.
		list, hint = addList(statement.List, document), "\noption (loop join, force order)"
	}
	if statement.Refusal != "" {
		return fmt.Sprintf("if exists (%s)\n%s", statement.SQL(list), throwHidden(statement.Refusal))
	}
	return statement.SQL(list) + hint + ";"
}

// addList returns the table expression for a list. A text gets its collation before its type, so that it gets that collation's code page.
func addList(list existing.List, document *batchDocument) string {
	columns, selected := make([]column, len(list.Forms)), make([]string, len(list.Forms))
	for i, form := range list.Forms {
		name := fmt.Sprint("c", i)
		columns[i], selected[i] = column{name: name, columnType: columnType{base: form.Type}}, name
		if form.Collation != "" {
			columns[i].columnType.base = unlimitedText
			selected[i] = fmt.Sprintf("cast(%[1]s collate %[2]s as %[3]s) collate %[2]s as %[1]s", name, form.Collation, form.Type)
		}
	}
	return fmt.Sprintf("(select %s from %s as given)", strings.Join(selected, ", "), document.add(columns, list.Rows))
}
