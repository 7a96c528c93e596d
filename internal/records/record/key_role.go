package record

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/records/field"
)

// Role is a part of a record that is made of a vocabulary key's value.
type Role string

// The roles.
const (
	RoleCode Role = "code" // The key of its origin code, or a part of that key.
	RoleName Role = "name"
	RoleEdge Role = "edge" // The key of an edge's far end.
)

// KeyRole says that a vocabulary key has a role.
type KeyRole struct {
	Key  string `json:"key"`
	Role Role   `json:"role"`
	// Scope is the field.Code.Scope of the records or, for an edge, of the far ends.
	Scope string `json:"scope"`
}

// saveRoles needs the log's counter. Roles are never forgotten, as old records keep what was made of a key.
func saveRoles(ctx context.Context, tx pgx.Tx, roles []KeyRole) error {
	if len(roles) == 0 {
		return nil
	}
	folded := make([]KeyRole, len(roles))
	for i, role := range roles {
		folded[i] = KeyRole{field.Fold(role.Key), role.Role, role.Scope}
	}
	_, err := tx.Exec(ctx, `insert into key_role select * from json_to_recordset($1) as given (key text, role text, scope text)
		on conflict do nothing`, folded)
	if err != nil {
		return fmt.Errorf("save the roles of keys: %w", err)
	}
	return nil
}

// ImportedScopes returns the field.Code.Scope of each origin in which an import or a sink has made records of a type.
func ImportedScopes(ctx context.Context, db database.Querier, entityType string) ([]string, error) {
	found, err := database.Collect(ctx, db, pgx.RowTo[string],
		"select distinct scope from key_role where role = 'code' and starts_with(scope, $1) order by 1", entityType+"#")
	return found, fault.Wrap(err, "read the imported scopes")
}

// RolesOf returns the roles of the keys, each under the spelling that was given.
func RolesOf(ctx context.Context, db database.Querier, keys []string) ([]KeyRole, error) {
	folded := make([]string, len(keys))
	for i, key := range keys {
		folded[i] = field.Fold(key)
	}
	found, err := database.Collect(ctx, db, pgx.RowToStructByPos[KeyRole], `select wanted.key, role, scope
		from unnest($1::text[], $2::text[]) wanted (key, folded), lateral (select * from key_role where folded_key = wanted.folded offset 0) found
		order by 1, 2, 3`, keys, folded)
	return found, fault.Wrap(err, "read keys' roles")
}
