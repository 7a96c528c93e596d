package sqlserver

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/shared/relational"
)

// editor is a relational.Editor that writes a script.
type editor struct {
	at     *state
	script *script
	tables []table
	// shapes has the tables that have been asked about, as they are before the script.
	shapes map[string]*shape
	// moved names the tables that the script gives another name.
	moved []string
	// surveying says that the script will not be run. Obstacles that running it would reveal must then be looked up.
	surveying bool
}

func (t *target) newEditor(ctx context.Context, container connector.Container) (*editor, error) {
	tables, err := t.tables(container)
	if err != nil {
		return nil, err
	}
	at, err := t.readState(ctx, container)
	if err != nil {
		return nil, err
	}
	return &editor{at: at, script: at.guardedScript(), tables: tables, shapes: map[string]*shape{}}, nil
}

func (e *editor) site() relational.Site {
	return relational.Site{Container: e.at.container, At: &e.at.Checkpoint, Editor: e, Rules: rules}
}

func (e *editor) table(name string) table {
	if i := slices.IndexFunc(e.tables, func(t table) bool { return t.name == name }); i >= 0 {
		return e.tables[i]
	}
	return e.at.target.named(name)
}

// ownShape returns a table's shape, with the columns that Sluice did not create marked as theirs. It is nil if the table has to
// be created.
func (e *editor) ownShape(edit relational.Edit) *shape {
	if edit.Found == nil || edit.Foreign {
		return nil
	}
	own := *e.shapes[edit.Name]
	own.columns = slices.Clone(own.columns)
	for i, c := range own.columns {
		own.columns[i].theirs, own.columns[i].newName = !edit.Owns(c.name), edit.NewName(c.name)
		own.columns[i].inKey = c.inKey && (edit.Found.HasKey || !edit.KeepsKey) // A user's key is treated as their other constraints are.
	}
	return &own
}

func (e *editor) Columns(i int) []string { return e.tables[i].columnNames() }

func (e *editor) Find(ctx context.Context, name string) (_ *relational.Found, err error) {
	isTable, exists := e.at.isTable[name]
	if !exists {
		return nil, nil
	}
	if !isTable {
		return &relational.Found{}, nil
	}
	e.shapes[name], err = e.at.target.readShape(ctx, e.table(name))
	if err != nil {
		return nil, err
	}
	if e.shapes[name].keyTakesNull {
		e.tables[0] = e.tables[0].withNullKeys()
	}
	found := e.shapes[name].found(e.table(name))
	found.HasTriggers = found.HasTriggers || e.at.traits[name].filtered
	return found, nil
}

func (e *editor) NameIsTaken(ctx context.Context, name string) (bool, error) {
	rows, err := request(ctx, e.at.target.pool, "if object_id(@name) is not null select 'taken';", text("name", quote(e.at.target.schema, name)))
	return len(rows) > 0, err
}

func (e *editor) HasRows(ctx context.Context, name string) (bool, error) {
	table := e.table(name)
	rows, err := request(ctx, e.at.target.pool, fmt.Sprintf("set lock_timeout 5000;\nselect top (1) 1 from %s;", table.identifier()))
	if err != nil || len(rows) > 0 {
		return len(rows) > 0, err
	}
	return e.at.target.hidesRows(ctx, table)
}

func (e *editor) CountRows(ctx context.Context, name string) (int64, error) {
	rows, err := request(ctx, e.at.target.pool, fmt.Sprintf("set lock_timeout 5000;\nselect count_big(*) from %s;", e.table(name).identifier()))
	if err != nil || len(rows) == 0 {
		return 0, err
	}
	return strconv.ParseInt(rows[0][0], 10, 64)
}

// KeepCopy renames the table. A real copy could lack rows and values that Sluice may not see, and
// would lose the denials, masks and policies on the original, which Sluice may not see either.
func (e *editor) KeepCopy(_ context.Context, edit relational.Edit) error {
	e.script.addNested(fmt.Sprintf("exec sp_rename %s, %s, 'OBJECT';", literal(e.table(edit.Name).identifier()), literal(edit.Copy)))
	e.moved = append(e.moved, edit.Name)
	return nil
}

func (e *editor) RenameColumn(name string, rename relational.Rename) {
	if !slices.Contains(e.moved, name) {
		e.script.addNested(fmt.Sprintf("exec sp_rename %s, %s, 'COLUMN';", literal(quote(e.at.target.schema, name, rename.From)), literal(rename.To)))
	}
}

// Clear deletes, as TRUNCATE is not allowed with a foreign key, an indexed view, change capture or system versioning.
// The table lock keeps a reader from seeing part of the old rows and part of the new.
func (e *editor) Clear(ctx context.Context, edit relational.Edit, _ relational.Method) error {
	table := e.tables[edit.Index]
	if e.ownShape(edit) == nil {
		e.script.addNested(table.createSQL())
		return e.refreshViews(ctx, edit)
	}
	e.script.addNested(table.deleteSQL(" with (tablockx)", e.at.traits[edit.Name].intercepted))
	return e.Reshape(ctx, edit)
}

func (e *editor) Reshape(ctx context.Context, edit relational.Edit) error {
	reshape(e.script, e.tables[edit.Index], e.ownShape(edit), edit)
	return e.refreshViews(ctx, edit)
}

func (e *editor) CreateStaging(_ context.Context, edit relational.Edit) error {
	createStaging(e.script, e.tables[edit.Index], e.ownShape(edit))
	return nil
}

func (e *editor) Promote(ctx context.Context, edit relational.Edit) error {
	changesKey, err := e.followStaging(ctx, edit.Index)
	if err != nil {
		return err
	}
	edit.KeepsKey = edit.KeepsKey && !changesKey
	table := e.tables[edit.Index]
	staging, intercepted := table.stagingCopy().identifier(), e.at.traits[edit.Name].intercepted && !edit.Foreign
	if edit.Updates {
		err = e.Reshape(ctx, edit) // First, so that the keys have the same types.
		leaves := fmt.Sprintf("not exists (select 1 from %s as given where %s)", staging, table.sameRow())
		if edit.Partial {
			leaves += "\n  and " + e.isPatched(table)
		}
		e.script.addNested(table.deleteSQL(" with (tablockx)\nwhere "+leaves, intercepted))
		e.script.addNested(table.upsertSQL(staging) + ";")
	} else {
		err = e.Clear(ctx, edit, relational.Replacing)
		e.script.addNested(table.insertSQL(staging) + ";")
	}
	if intercepted {
		e.script.addNested(table.confirmSQL(staging, edit.Updates))
	}
	return err
}

func (e *editor) DropStaging() {
	for _, name := range relational.StagingTables(e.at.container.Name) {
		if e.at.isTable[name] {
			e.dropTable(name)
		}
	}
}

func (e *editor) DropTable(_ context.Context, name string) error {
	if !slices.Contains(e.moved, name) {
		e.dropTable(name)
	}
	return nil
}

func (e *editor) dropTable(name string) {
	e.script.add("drop table " + quote(e.at.target.schema, name) + ";")
}

// forget deletes the container's checkpoint.
func (e *editor) forget() {
	e.script.add(e.at.target.checkpointSQL(deleteCheckpoint))
	if e.at.keepsNotes {
		e.script.add(e.at.target.checkpointSQL(deleteNotes))
	}
}

func (e *editor) Save(next relational.Checkpoint) {
	t := e.at.target
	e.forget()
	e.script.add(t.checkpointSQL(insertCheckpoint), text("owner", e.at.container.Owner), text("token", next.Token),
		text("load_id", next.LoadID), text("load_method", string(next.Method)), t.tableList("tables", next.Tables))
	if len(next.Notes) > 0 {
		notes, _ := json.Marshal(next.Notes) // Strings always encode.
		e.script.add(t.checkpointSQL(insertNotes), text("notes", string(notes)))
	}
}
