//go:build unix

package chaos_test

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
)

// eventsFrom is the least n that the event logs select.
const eventsFrom = 3

// model is all that has been acknowledged.
type model struct {
	// items has each key's versions, and payments each account's amounts, oldest first.
	items    [][]item
	payments [][]int
	view     view
	market   *market
}

type item struct {
	exists bool
	n      int
	note   string
}

func code(key int) string { return fmt.Sprint("/Item#chaos:", key) }

func last(versions []item) item {
	if len(versions) == 0 {
		return item{}
	}
	return versions[len(versions)-1]
}

// view is the definition that the streams mirror, topic, roaming and roaming-hook share.
type view struct {
	from   int
	masked bool
}

func (v view) manifest() string {
	actions := ""
	if v.masked {
		actions = "{type: mask, field: item.note}"
	}
	document := func(name, to string) string {
		return fmt.Sprintf("{kind: stream, metadata: {name: %s}, spec: {filter: %s, actions: [%s], export: {target: %s, %s}}}", name, atLeast(v.from), actions, to, mappings)
	}
	return strings.Join([]string{
		document("mirror", "dw"), document("topic", "kafka"), document("roaming", "dw, mode: event_log"), document("roaming-hook", "roaming-hook"),
	}, "\n--- ")
}

// byKey has lines of values, in their order for each key.
type byKey map[string][]string

func (b byKey) add(key any, values ...any) {
	b[fmt.Sprint(key)] = append(b[fmt.Sprint(key)], fmt.Sprintln(values...))
}

func (m *model) rows(v view) byKey {
	rows := byKey{}
	for key, versions := range m.items {
		if it := last(versions); it.exists && it.n >= v.from {
			if v.masked {
				it.note = "********"
			}
			rows.add(code(key), len(versions), it.n, it.note)
		}
	}
	return rows
}

func (m *model) events() byKey {
	events := byKey{}
	selected := func(it item) bool { return it.exists && it.n >= eventsFrom }
	for key, versions := range m.items {
		for i, it := range versions {
			switch before := last(versions[:i]); {
			case selected(before) && selected(it):
				events.add(code(key), "Update", i+1, it.n, it.note)
			case selected(before):
				events.add(code(key), "Delete", i+1, nil, nil)
			case selected(it) && before.exists:
				events.add(code(key), "Insert", i+1, it.n, it.note)
			case selected(it):
				events.add(code(key), "Create", i+1, it.n, it.note)
			}
		}
	}
	return events
}

func (m *model) accounts() (ledger, balances byKey) {
	ledger, balances = byKey{}, byKey{}
	for account, amounts := range m.payments {
		sum := 0
		for serial, cents := range amounts {
			ledger.add(account, serial, cents)
			sum += cents
		}
		if len(amounts) > 0 {
			balances.add(account, sum)
		}
	}
	return ledger, balances
}

// compareWith lets everything catch up, and then requires each target to be exactly as the model says.
func (m *model) compareWith(s *site) {
	s.flowing(both...)
	s.do(both, `activateConnection(id: "ledger")`)
	s.do(both, `awaitConnection(id: "ledger", strict: true)`)
	for _, name := range []string{"mirror", "topic", "log", "hook", "history", "roaming", "roaming-hook"} {
		s.do(both, "startStream(id: %q)", name)
		s.do(both, "awaitStream(id: %q, strict: true)", name)
	}
	s.exportLastFile()
	s.requireAnnotations()
	m.market.compareWith(s)

	row := []string{"OriginEntityCode", "PersistVersion", "n", "note"}
	event := slices.Insert(slices.Clone(row), 1, "ChangeType")
	events := m.events()
	ledger, balances := m.accounts()
	for name, c := range map[string]struct{ want, got byKey }{
		"steady":       {m.rows(view{}), group(s.table(`steady where "EntityType" = '/Item'`), row...)},
		"mirror":       {m.rows(m.view), group(s.table("mirror"), row...)},
		"topic":        {m.rows(m.view), group(s.topic.compacted(s.T), row...)},
		"log":          {events, group(s.table(`log order by "Sequence"`), event...)},
		"files":        {events, group(s.files(), event...)},
		"webhook":      {events, group(s.webhook.firstOfEach(s.T), event...)},
		"history":      {events, group(withoutReloads(s.table(`history order by "Sequence"`)), event...)},
		"roaming":      {m.rows(m.view), group(replayed(s.table("roaming")), row...)},
		"roaming-hook": {m.rows(m.view), group(replayed(s.roamingHook.firstOfEach(s.T)), row...)},
		"ledger":       {ledger, group(s.table(`ledger order by "Sequence"`), "account", "serial", "cents")},
		"balances":     {balances, group(s.table("balances"), "account", "cents")},
	} {
		require.NotEmpty(s, c.want, name)
		delete(c.got, annotated)
		lines := 0
		for key, want := range c.want {
			require.Equal(s, want, c.got[key], "%s, key %s", name, key)
			lines += len(want)
		}
		require.Len(s, c.got, len(c.want), "%s has keys that it should not", name)
		s.Logf("%s is as the model says: %d rows", name, lines)
	}
}

// group returns some members of each document, by the first of them.
func group(documents []object, names ...string) byKey {
	grouped := byKey{}
	for _, document := range documents {
		var values []any
		for _, name := range names[1:] {
			values = append(values, document[name])
		}
		grouped.add(document[names[0]], values...)
	}
	return grouped
}
