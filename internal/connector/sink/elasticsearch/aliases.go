package elasticsearch

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/elastic/go-elasticsearch/v8/esapi"

	"github.com/sluice/sluice/internal/base/fault"
)

// aliasDefinition has an alias's filter, routing and flags, as the server gives and takes them.
type aliasDefinition map[string]json.RawMessage

// usersAliases names the aliases of the index that Sluice did not make, sorted.
func (i index) usersAliases() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(i.aliases)), func(alias string) bool {
		return alias == i.Name || alias == stagingAlias(i.name) || alias == replacedAlias(i.name) || alias == cloningAlias(i.name)
	})
}

// actions is a change of aliases and indexes, which the cluster makes as a whole or not at all.
type actions []object

func (a *actions) point(alias, index string, writes bool) {
	*a = append(*a, object{"add": object{"index": index, "alias": alias, "is_write_index": writes}})
}

func (a *actions) attach(alias, index string, definition aliasDefinition) {
	action := object{"index": index, "alias": alias}
	for name, setting := range definition {
		action[name] = setting
	}
	*a = append(*a, object{"add": action})
}

func (a *actions) detach(alias, index string) {
	*a = append(*a, object{"remove": object{"index": index, "alias": alias}})
}

// retire removes all aliases from an index and marks it as replaced. The aliases that users made move to the index to.
func (a *actions) retire(from index, to string) {
	for _, alias := range slices.Sorted(maps.Keys(from.aliases)) {
		a.detach(alias, from.name)
	}
	a.attach(replacedAlias(from.name), from.name, nil)
	a.handOver(from, to)
}

// handOver gives the index to the aliases that users made on an index that is being removed.
func (a *actions) handOver(from index, to string) {
	for _, alias := range from.usersAliases() {
		a.attach(alias, to, from.aliases[alias])
	}
}

// share is handOver for an index that stays. It omits is_write_index, since an alias can have only one write index.
func (a *actions) share(from index, to string) {
	for _, alias := range from.usersAliases() {
		definition := maps.Clone(from.aliases[alias])
		delete(definition, "is_write_index")
		a.attach(alias, to, definition)
	}
}

func (a *actions) delete(index string) {
	*a = append(*a, object{"remove_index": object{"index": index}})
}

// aliases names those that the actions add or remove, sorted.
func (a actions) aliases() (names []string) {
	for _, action := range a {
		for verb := range action {
			if alias, named := member(action, verb)["alias"].(string); named {
				names = append(names, alias)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (c *client) apply(ctx context.Context, list actions) error {
	if len(list) == 0 {
		return nil
	}
	err := c.change(ctx, esapi.IndicesUpdateAliasesRequest{Body: encode(object{"actions": list})})
	if aliases := list.aliases(); answerIn(err).status == http.StatusForbidden && aliases != nil {
		return fault.Forbidden("%v; the credentials need the index privilege manage on each of the aliases %q, and on their indexes", err, aliases)
	}
	if err != nil {
		return fmt.Errorf("change aliases: %w", err)
	}
	return nil
}

// unmovable returns those of the aliases that the credentials may not move. It returns
// none if the server does not tell, as OpenSearch and a cluster without security do not.
func (c *client) unmovable(ctx context.Context, aliases []string) []string {
	var answer struct {
		Index map[string]struct{ Manage bool }
	}
	question := object{"index": []object{{"names": aliases, "privileges": []string{"manage"}}}}
	if len(aliases) == 0 || c.do(ctx, esapi.SecurityHasPrivilegesRequest{Body: encode(question)}, &answer) != nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(aliases), func(alias string) bool {
		granted, answered := answer.Index[alias]
		return granted.Manage || !answered
	})
}
