package sqlserver

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/shared/relational"
	"github.com/sluice/sluice/internal/connector/shared/relational/existing"
)

// ownedTable lists the tables that Sluice created, by object_id. A table that someone recreates by hand gets another id. A
// database restored from a backup keeps the same ids.
const ownedTable = relational.CheckpointTable + "_tables"

// notesTable has each container's relational.Notes as JSON. Version 0.1.0 did not make it.
const notesTable = relational.CheckpointTable + "_notes"

// In these statements, %[1]s is the checkpoint table, %[2]s is ownedTable and %[3]s is notesTable.
const (
	createCheckpoint = `if object_id(@checkpoint) is null create table %[1]s (
  container nvarchar(128) collate Latin1_General_BIN2 not null primary key,
  owner nvarchar(64) collate Latin1_General_BIN2 not null,
  token nvarchar(max) collate Latin1_General_BIN2 not null,
  load_id nvarchar(64) not null,
  load_method nvarchar(16) not null);
if object_id(@owned) is null create table %[2]s (
  container nvarchar(128) collate Latin1_General_BIN2 not null,
  table_id int not null,
  primary key (container, table_id));
if object_id(@noted) is null create table %[3]s (
  container nvarchar(128) collate Latin1_General_BIN2 not null primary key,
  notes nvarchar(max) not null);`

	// The key is declared with a length, because a comparison with an nvarchar(max) cannot use an index seek.
	declareKey = `declare @key nvarchar(128) = @container;`

	selectState = `select 'object', place, id, table_id,
  (select count(*) from sys.columns where object_id = id and is_computed = 0),
  ` + isReferenced + `,
  (select count(*) from sys.triggers where parent_id = id and is_disabled = 0 and is_instead_of_trigger = 1),
  (select count(*) from sys.security_predicates where target_object_id = id and predicate_type = 0) + 1 - ` + mayViewDefinitions + `
from (select place, object_id(name) as id, object_id(name, 'U') as table_id from openjson(@tables) with (place int, name nvarchar(1000))) as named
where id is not null;
if object_id(@noted) is not null select 'notes', (select notes from %[3]s where container = @key);
if object_id(@checkpoint) is not null and object_id(@owned) is not null
begin
  select 'checkpoint', owner, token, load_id, load_method from %[1]s where container = @key;
  select 'owned', table_id from %[2]s where container = @key;
end;`

	// isReferenced is about the table id. sys.foreign_keys leaves out the keys of tables that the user may not see.
	isReferenced = `case when objectproperty(id, 'TableHasForeignRef') = 1
    or exists (select 1 from sys.foreign_keys where referenced_object_id = id) then 1 else 0 end`

	hasMoved = `not exists (select 1 from %[1]s where container = @key and owner = @seen_owner and token = @seen_token)
  or exists (select 1 from openjson(@seen_tables) with (name nvarchar(1000)) seen
    where not exists (select 1 from %[2]s where container = @key and table_id = object_id(seen.name)))`
	// A checkpoint counts only if ownedTable has rows for it too.
	hasAppeared = `exists (select 1 from %[1]s where container = @key) and exists (select 1 from %[2]s where container = @key)`

	updateToken = `update %[1]s set token = @token where container = @key;`

	deleteCheckpoint = `delete from %[1]s where container = @key;
delete from %[2]s where container = @key;`

	deleteNotes = `delete from %[3]s where container = @key;`
	insertNotes = `insert into %[3]s (container, notes) values (@key, @notes);`

	insertCheckpoint = `insert into %[1]s (container, owner, token, load_id, load_method) values (@key, @owner, @token, @load_id, @load_method);
delete from %[2]s where table_id in (select object_id(name) from openjson(@tables) with (name nvarchar(1000)));
insert into %[2]s (container, table_id)
select distinct @key, object_id(name) from openjson(@tables) with (name nvarchar(1000)) where object_id(name) is not null;`
)

// state is a container as one request found it.
type state struct {
	relational.Checkpoint
	target    *target
	container connector.Container
	// isTable has an entry for each of the container's possible tables whose name is taken.
	isTable map[string]bool
	traits  map[string]traits
	// keepsNotes says that notesTable exists.
	keepsNotes bool
}

// traits are what a write has to know of the changes that users have made to a table.
type traits struct {
	// columns leaves out computed ones.
	columns    int
	referenced bool
	// intercepted says that it has an INSTEAD OF trigger, and filtered that it has a filter predicate or Sluice would not see one.
	intercepted, filtered bool
}

func (t *target) checkpointSQL(format string) string {
	return fmt.Sprintf(format, quote(t.schema, relational.CheckpointTable), quote(t.schema, ownedTable), quote(t.schema, notesTable))
}

func (t *target) checkpointNames() []any {
	return []any{
		text("checkpoint", quote(t.schema, relational.CheckpointTable)), text("owned", quote(t.schema, ownedTable)), text("noted", quote(t.schema, notesTable)),
	}
}

func (t *target) createCheckpointTables(ctx context.Context) error {
	s := t.newScript(relational.CheckpointTable)
	s.add(t.checkpointSQL(createCheckpoint), t.checkpointNames()...)
	_, err := s.run(ctx)
	return err
}

// tableList is a parameter for OPENJSON.
func (t *target) tableList(parameter string, names []string) any {
	type entry struct {
		Place int    `json:"place"`
		Name  string `json:"name"`
	}
	entries := make([]entry, len(names))
	for i, name := range names {
		entries[i] = entry{i, quote(t.schema, name)}
	}
	list, _ := json.Marshal(entries) // Numbers and strings always encode.
	return text(parameter, string(list))
}

func (t *target) containerScript(container connector.Container) *script {
	s := t.newScript(existing.LockName(container.Name))
	s.add(declareKey, text("container", container.Name))
	return s
}

// readState reads the container's checkpoint and tables, after waiting for any write in progress. It works even if the checkpoint
// table does not exist yet.
func (t *target) readState(ctx context.Context, container connector.Container) (*state, error) {
	var names []string
	for _, part := range relational.Parts {
		names = append(names, part.Of(container.Name), part.Staging(container.Name))
	}
	names = append(names, relational.LeavingTable(container.Name))
	return t.readStateOf(ctx, container, slices.DeleteFunc(names, func(name string) bool { return utf16Length(name) > maxNameLength }))
}

// readStateOf is readState for a container whose tables can have these names.
func (t *target) readStateOf(ctx context.Context, container connector.Container, names []string) (*state, error) {
	s := t.containerScript(container)
	s.add(t.checkpointSQL(selectState), append(t.checkpointNames(), t.tableList("tables", names))...)
	rows, err := s.run(ctx)
	if err != nil {
		return nil, err
	}

	found := &state{target: t, container: container, isTable: map[string]bool{}, traits: map[string]traits{}}
	nameOf := map[string]string{}
	for _, row := range rows {
		switch row[0] {
		case "object":
			i, _ := strconv.Atoi(row[1])
			nameOf[row[2]], found.isTable[names[i]] = names[i], row[3] != ""
			columns, _ := strconv.Atoi(row[4])
			found.traits[names[i]] = traits{columns: columns, referenced: isSet(row[5]), intercepted: isSet(row[6]), filtered: isSet(row[7])}
		case "notes":
			found.keepsNotes = true
			if err := json.Unmarshal([]byte(cmp.Or(row[1], "null")), &found.Notes); err != nil {
				return nil, fmt.Errorf("read the table %s: %w", notesTable, err)
			}
		case "checkpoint":
			found.Owner, found.Token, found.LoadID, found.Method = row[1], row[2], row[3], relational.Method(row[4])
		case "owned":
			if name, exists := nameOf[row[1]]; exists {
				found.Tables = append(found.Tables, name)
			}
		}
	}
	slices.Sort(found.Tables)
	return found, nil
}

// guardedScript starts a script that fails with errorMoved unless the checkpoint and its tables are as they were found.
func (at *state) guardedScript() *script {
	t := at.target
	s := t.containerScript(at.container)
	throw := fmt.Sprintf("\n  throw %d, 'The checkpoint has moved.', 1;", errorMoved)
	if at.Owner == "" {
		s.add("if " + t.checkpointSQL(hasAppeared) + throw)
	} else {
		s.add("if "+t.checkpointSQL(hasMoved)+throw, text("seen_owner", at.Owner), text("seen_token", at.Token), t.tableList("seen_tables", at.Tables))
	}
	return s
}
