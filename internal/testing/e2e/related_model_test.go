package e2e_test

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// linkedItem is a record of the model of related fields. n is 0 if it has none, and alias is a further code or "".
type linkedItem struct {
	n, unused int
	alias     string
	edges     map[string]bool
}

// relatedModel works out every row from scratch after each write. Records point at each other and at themselves.
type relatedModel struct {
	*world
	random *rand.Rand
	items  map[string]linkedItem
	rows   map[string]string
	// events has each record's events, as the stream `log` should have them.
	events map[string][]string
}

func TestRelatedFieldsFollowRandomWritesAsTheModelSays(t *testing.T) {
	t.Parallel()
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			m := &relatedModel{world: newWorld(t), random: rand.New(rand.NewPCG(seed, 2)), items: map[string]linkedItem{}, events: map[string][]string{}}
			m.apply(`{kind: vocabulary, metadata: {name: item}, spec: {keys: {n: integer, unused: integer}}}`)
			for name, mode := range map[string]string{"mirror": "synchronized", "log": "event_log"} {
				m.run(name, `filter: {any: [{field: "/To->item.n", op: not_equals, value: 1}, {field: "/To<-item.n", op: greater, value: 2}]},
					export: {target: dw, mode: %s, mappings: [{source: "/To->item.n", name: far}, {source: "/To<-item.n", name: list}]}`, mode)
			}
			for round := range 8 {
				paused := round%2 == 1 // A long queue lets the mirror merge changes.
				if paused {
					m.sluice("stream", "pause", "mirror", "log")
				}
				for range 10 {
					m.writeSome()
				}
				if paused {
					m.sluice("stream", "start", "mirror", "log")
				}
				m.compare()
			}
			m.sluice("stream", "verify", "mirror")
		})
	}
}

func (m *relatedModel) someCode() string {
	if m.random.IntN(3) == 0 {
		return fmt.Sprint("/Item#alias:", m.random.IntN(2))
	}
	return code(m.random.IntN(6))
}

// writeSome deletes a record or writes a batch, in which an edge or a code may come and go.
func (m *relatedModel) writeSome() {
	key := m.random.IntN(6)
	if _, exists := m.items[code(key)]; exists && m.random.IntN(6) == 0 {
		m.remove(key)
		delete(m.items, code(key))
		m.follow(code(key), "")
		return
	}
	var batch []object
	for range 1 + m.random.IntN(8) {
		own := code(m.random.IntN(6))
		stored, existed := m.items[own]
		next, input := stored, object{"code": own}
		switch m.random.IntN(6) {
		case 0, 1:
			next.edges = map[string]bool{}
			edges := []object{}
			for range m.random.IntN(3) {
				far := m.someCode()
				next.edges[far], edges = true, append(edges, object{"type": "/To", "to": far})
			}
			input["clearEdgeTypes"], input["edges"] = []string{"/To"}, edges
		case 2:
			next.alias = []string{"", "/Item#alias:0", "/Item#alias:1"}[m.random.IntN(3)]
			input["codes"] = strings.Fields(next.alias)
		case 3:
			next.unused++
			input["properties"] = object{"item.unused": next.unused}
		default:
			next.n = m.random.IntN(4)
			input["properties"] = object{"item.n": []any{nil, 1, 2, 3}[next.n]}
		}
		batch, m.items[own] = append(batch, input), next
		switch {
		case !existed:
			m.follow(own, "Create")
		case next.n != stored.n || next.unused != stored.unused || next.alias != stored.alias || !maps.Equal(next.edges, stored.edges):
			m.follow(own, "Insert")
		}
	}
	m.write(batch...)
}

// follow adds the events that a change of one record causes. entering is that record's change if it enters the stream.
func (m *relatedModel) follow(changed, entering string) {
	before := m.rows
	m.rows = map[string]string{}
	for own := range m.items {
		if row, matches := m.row(own); matches {
			m.rows[own] = row
		}
	}
	for key := range 6 {
		own := code(key)
		switch was, is := before[own], m.rows[own]; {
		case was != "" && is == "":
			m.events[own] = append(m.events[own], "Delete null null")
		case was == "" && is != "" && own == changed:
			m.events[own] = append(m.events[own], entering+" "+is)
		case was == "" && is != "":
			m.events[own] = append(m.events[own], "Insert "+is)
		case was != is, is != "" && own == changed:
			m.events[own] = append(m.events[own], "Update "+is)
		}
	}
}

func (m *relatedModel) row(own string) (row string, matches bool) {
	it, codes := m.items[own], slices.Sorted(maps.Keys(m.items))
	far := 0
	for _, to := range slices.Sorted(maps.Keys(it.edges)) {
		if i := slices.IndexFunc(codes, func(other string) bool { return other == to || m.items[other].alias == to }); i >= 0 {
			far = m.items[codes[i]].n
			break
		}
	}
	var values []string
	for _, other := range codes {
		if from := m.items[other]; from.n != 0 && (from.edges[own] || from.edges[it.alias]) {
			values = append(values, fmt.Sprint(from.n))
		}
	}
	list := ""
	if values != nil {
		list = "[" + strings.Join(values, ", ") + "]"
	}
	return []string{"null", "1", "2", "3"}[far] + " " + cmp.Or(list, "null"), far != 1 || slices.Contains(values, "3")
}

func (m *relatedModel) compare() {
	m.wait("mirror", "log")
	var rows, events []string
	for _, own := range slices.Sorted(maps.Keys(m.events)) {
		if row := m.rows[own]; row != "" {
			rows = append(rows, own+" "+row)
		}
		for _, event := range m.events[own] {
			events = append(events, own+" "+event)
		}
	}
	m.expect(`select "OriginEntityCode", far, list from mirror order by 1`, rows...)
	m.expect(`select "OriginEntityCode", "ChangeType", far, list from log order by 1, "Sequence"`, events...)
	m.expect(`select count(distinct "EventId") from log`, fmt.Sprint(len(events)))
	require.JSONEq(m, `{"backlog": 0, "failed": 0}`, m.stream("log", "backlog failed").String())
}
