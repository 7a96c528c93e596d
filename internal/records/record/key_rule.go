package record

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/records/field"
)

// KeyRule says that a key gives records their name, or an edge.
type KeyRule struct {
	Key string `json:"folded_key"`
	// EdgeType and FarScope, the field.Code.Scope of the far ends, are empty if the key gives the name.
	EdgeType string `json:"edge_type"`
	FarScope string `json:"far_scope"`
}

// GivesName reports whether the rule is about the name, not an edge.
func (r KeyRule) GivesName() bool { return r.EdgeType == "" }

// role is what the rule makes of its key in the records of a scope.
func (r KeyRule) role(scope string) KeyRole {
	if r.GivesName() {
		return KeyRole{Key: r.Key, Role: RoleName, Scope: scope}
	}
	return KeyRole{Key: r.Key, Role: RoleEdge, Scope: r.FarScope}
}

// Recipe is how an import or a records sink makes records of its keys.
type Recipe struct {
	field.Naming
	// CodeKeys give the key of the origin code.
	CodeKeys []string
	// Rules replace the origin's rules for the name, or for the same edge type, that use the same vocabulary.
	Rules []KeyRule
	// Forget lists keys that no longer give the entity type a name or edges.
	Forget []string
}

// storedRule is a row of key_rule. Its Key is folded.
type storedRule struct {
	EntityType string `json:"entity_type"`
	Origin     string `json:"origin"`
	KeyRule
}

// ruleBook has the stored rules by entity type.
type ruleBook map[string][]storedRule

// of returns the rules for the records of a type and origin. An origin without a
// rule of its own for the name, or for an edge type, borrows those of the first origin that has one.
func (b ruleBook) of(entityType, origin string) (rules []KeyRule, borrowed bool) {
	originByEdgeType := map[string]string{}
	for _, r := range b[entityType] {
		if originByEdgeType[r.EdgeType] == "" || r.Origin == origin {
			originByEdgeType[r.EdgeType] = r.Origin
		}
	}
	for _, r := range b[entityType] {
		if r.Origin == originByEdgeType[r.EdgeType] {
			rules, borrowed = append(rules, r.KeyRule), borrowed || r.Origin != origin
		}
	}
	return rules, borrowed
}

// after returns the rules of the recipe's entity type once the recipe is remembered.
func (b ruleBook) after(recipe Recipe) []storedRule {
	rules := slices.DeleteFunc(slices.Clone(b[recipe.EntityType]), func(old storedRule) bool {
		isForgotten := slices.ContainsFunc(recipe.Forget, func(key string) bool { return field.Fold(key) == old.Key })
		isReplaced := old.Origin == recipe.Origin && field.Field{Name: old.Key}.Vocabulary() == field.Fold(recipe.Vocabulary) &&
			slices.ContainsFunc(recipe.Rules, func(r KeyRule) bool { return r.EdgeType == old.EdgeType })
		return isForgotten || isReplaced
	})
	for _, r := range recipe.Rules {
		r.Key = field.Fold(r.Key)
		rule := storedRule{EntityType: recipe.EntityType, Origin: recipe.Origin, KeyRule: r}
		if !slices.Contains(rules, rule) {
			rules = append(rules, rule)
		}
	}
	return rules
}

// RulesAfter returns the rules, with folded keys, that would hold for a recipe's records once it is remembered.
func (s *Store) RulesAfter(ctx context.Context, q database.Querier, recipe Recipe) ([]KeyRule, error) {
	known, err := s.currentVocabulary(ctx, q)
	if err != nil {
		return nil, fmt.Errorf("read the rules for names and edges: %w", err)
	}
	rules, _ := ruleBook{recipe.EntityType: known.rules.after(recipe)}.of(recipe.EntityType, recipe.Origin)
	return rules, nil
}

// Remember stores a recipe's rules and its keys' roles. Call it before the records are written,
// or in their transaction, so that whoever reads a record finds its roles. It holds up other writers until tx ends.
func (s *Store) Remember(ctx context.Context, tx pgx.Tx, recipe Recipe) error {
	_, keys, err := s.lockLog(ctx, tx)
	if err != nil {
		return fmt.Errorf("lock the record log: %w", err)
	}
	var roles []KeyRole
	for _, key := range recipe.CodeKeys {
		roles = append(roles, KeyRole{Key: key, Role: RoleCode, Scope: recipe.Scope()})
	}
	for _, rule := range recipe.Rules {
		roles = append(roles, rule.role(recipe.Scope()))
	}
	if err := saveRoles(ctx, tx, roles); err != nil {
		return err
	}
	before, after := keys.rules[recipe.EntityType], keys.rules.after(recipe)
	isNew := func(r storedRule) bool { return !slices.Contains(before, r) }
	if len(before) == len(after) && !slices.ContainsFunc(after, isNew) {
		return nil
	}
	batch := &pgx.Batch{}
	batch.Queue("delete from key_rule where entity_type = $1", recipe.EntityType)
	batch.Queue("insert into key_rule select * from json_populate_recordset(null::key_rule, $1)", after)
	batch.Queue("update record_log set vocabulary_stamp = gen_random_uuid()")
	if err := tx.SendBatch(ctx, batch).Close(); err != nil {
		return fmt.Errorf("save the rules for names and edges: %w", err)
	}
	return nil
}

// rulesFor returns the rules for a record, with their keys as records spell them.
func (r *registry) rulesFor(code field.Code) []KeyRule {
	if len(r.rules[code.EntityType()]) == 0 {
		return nil
	}
	scope := code.Scope()
	if rules, known := r.rulesByScope[scope]; known {
		return rules
	}
	rules, borrowed := r.rules.of(code.EntityType(), code.Origin())
	for i := range rules {
		if key, known := r.catalog.Find(rules[i].Key); known {
			rules[i].Key = key.Name
		} else if key, known := r.added[rules[i].Key]; known {
			rules[i].Key = key.Name
		}
		if borrowed {
			r.roles = append(r.roles, rules[i].role(scope))
		}
	}
	r.rulesByScope[scope] = rules
	return rules
}
