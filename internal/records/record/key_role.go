package record

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/database"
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

// RememberRoles must be called before the records are written, or in their transaction, so that
// whoever reads a record finds its roles. They are never forgotten, as old records keep what was made of a key.
func RememberRoles(ctx context.Context, db database.Querier, roles []KeyRole) error {
	folded := make([]KeyRole, len(roles))
	for i, role := range roles {
		folded[i] = KeyRole{field.Fold(role.Key), role.Role, role.Scope}
	}
	// The order keeps two writers of the same new roles from a deadlock.
	_, err := db.Exec(ctx, `insert into key_role select * from json_to_recordset($1) as given (key text, role text, scope text)
		order by 1, 2, 3 on conflict do nothing`, folded)
	return err
}

// RolesOf returns the roles of the keys, each under the spelling that was given.
func RolesOf(ctx context.Context, db database.Querier, keys []string) ([]KeyRole, error) {
	folded := make([]string, len(keys))
	for i, key := range keys {
		folded[i] = field.Fold(key)
	}
	return database.Collect(ctx, db, pgx.RowToStructByPos[KeyRole], `select wanted.key, role, scope
		from unnest($1::text[], $2::text[]) wanted (key, folded), lateral (select * from key_role where folded_key = wanted.folded offset 0) found
		order by 1, 2, 3`, keys, folded)
}
