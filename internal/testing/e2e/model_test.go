package e2e_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/records/field"
)

const (
	modelSeeds   = 4
	modelSteps   = 150
	modelRecords = 8
)

// item is a record of the model. Its edges lead to codes, and alias is a further code or "".
type item struct {
	n, version int
	mail       string
	alias      string
	edges      map[string]bool
}

// model is what the streams `mirror` and `log`, which share a definition and a status, should do.
type model struct {
	*world
	random   *rand.Rand
	items    map[string]*item
	versions map[string]int
	least    int
	masked   bool
	status   string
	// events is what the log holds once it has caught up.
	events  []string
	replace bool
	order   []string // Keys, least recently written first, which is the order of a load.
}

func TestRandomWritesEditsAndControlsEndAsTheModelSays(t *testing.T) {
	t.Parallel()
	for seed := range uint64(modelSeeds) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			m := &model{world: newWorld(t), random: rand.New(rand.NewPCG(seed, 1)), items: map[string]*item{}, versions: map[string]int{}, status: "NEW"}
			m.apply(`{kind: vocabulary, metadata: {name: item}, spec: {keys: {n: integer, mail: text}}}`)
			m.edit()
			for range modelSteps {
				switch roll := m.random.IntN(100); {
				case roll < 58:
					m.writeSome()
				case roll < 68:
					m.deleteOne()
				case roll < 73:
					m.edit()
				case roll < 78:
					m.control("pause")
				case roll < 81:
					m.control("stop")
				case roll < 88:
					m.control("start")
				default:
					m.compare()
				}
			}
			m.compare()
		})
	}
}

func (m *model) matches(it *item) bool { return it != nil && it.n >= m.least }

func (m *model) queues() bool { return m.status == "STREAMING" || m.status == "PAUSED" }

func (m *model) row(key string) string {
	it := m.items[key]
	mail := it.mail
	if m.masked {
		mail = "********"
	}
	return fmt.Sprintf("%s %d %d %s", code(key), it.version, it.n, mail)
}

func (m *model) someCode() string {
	return []string{code(m.random.IntN(modelRecords)), fmt.Sprint("/Item#alias:", m.random.IntN(3))}[m.random.IntN(2)]
}

func (m *model) writeSome() {
	var batch []object
	for range 1 + m.random.IntN(4) {
		key := strconv.Itoa(m.random.IntN(modelRecords))
		next := &item{edges: map[string]bool{}, mail: "none"}
		if stored := m.items[key]; stored != nil {
			*next, next.edges = *stored, maps.Clone(stored.edges)
		}
		input := object{"code": code(key)}
		switch far := m.someCode(); m.random.IntN(6) {
		case 0:
			next.edges[far], input["edges"] = true, []object{{"type": "/To", "to": far}}
		case 1:
			next.edges, input["clearEdgeTypes"] = map[string]bool{far: true}, []string{"To"}
			input["edges"] = []object{{"type": "/To", "to": far}}
		case 2:
			next.alias = fmt.Sprint("/Item#alias:", m.random.IntN(3))
			input["codes"] = []string{next.alias}
		case 3:
			next.mail = fmt.Sprint(m.random.IntN(3), "@example.com")
		default:
			next.n = m.random.IntN(6)
		}
		input["properties"] = object{"item.n": next.n, "item.mail": next.mail}
		batch = append(batch, input)
		m.put(key, next)
	}
	m.write(batch...)
}

func (m *model) deleteOne() {
	if key := strconv.Itoa(m.random.IntN(modelRecords)); m.items[key] != nil {
		m.remove(key)
		m.put(key, nil)
	}
}

func (m *model) put(key string, next *item) {
	stored := m.items[key]
	if stored != nil && next != nil && stored.n == next.n && stored.mail == next.mail && stored.alias == next.alias && maps.Equal(stored.edges, next.edges) {
		return
	}
	m.versions[key]++
	m.order = append(slices.DeleteFunc(m.order, func(other string) bool { return other == key }), key)
	if m.items[key] = next; next != nil {
		next.version = m.versions[key]
	}
	switch {
	case !m.queues():
	case m.matches(stored) && m.matches(next):
		m.events = append(m.events, "Update "+m.row(key))
	case m.matches(stored):
		m.events = append(m.events, fmt.Sprintf("Delete %s %d null null", code(key), m.versions[key]))
	case m.matches(next) && stored == nil:
		m.events = append(m.events, "Create "+m.row(key))
	case m.matches(next):
		m.events = append(m.events, "Insert "+m.row(key))
	}
}

func (m *model) load() {
	if m.replace {
		m.events = nil
	}
	for _, key := range m.order {
		if m.matches(m.items[key]) {
			m.events = append(m.events, "Insert "+m.row(key))
		}
	}
	logged := map[string]bool{}
	for _, event := range m.events {
		words := strings.Fields(event)
		logged[words[1]] = words[0] != "Delete"
	}
	id := func(key string) string { return field.Code(code(key)).ID().String() }
	for _, key := range slices.SortedFunc(maps.Keys(m.versions), func(a, b string) int { return strings.Compare(id(a), id(b)) }) {
		if logged[code(key)] && !m.matches(m.items[key]) {
			m.events = append(m.events, fmt.Sprintf("Delete %s %d null null", code(key), m.versions[key]))
		}
	}
}

func (m *model) edit() {
	m.least, m.masked, m.replace = (m.least+1+m.random.IntN(3))%4, m.random.IntN(2) == 0, true
	actions := map[bool]string{true: "{type: mask, field: item.mail}"}[m.masked]
	for name, how := range map[string]string{"mirror": "edges: [outgoing, incoming]", "log": "mode: event_log, keep_history: false, edges: [outgoing]"} {
		m.define(name, `filter: {field: item.n, op: greater_or_equal, value: %d}, actions: [%s],
			export: {target: dw, %s, mappings: [{source: item.n, name: n}, {source: item.mail, name: mail}]}`, m.least, actions, how)
	}
	if m.queues() {
		m.load()
	}
}

func (m *model) control(verb string) {
	if verb == "stop" && m.queues() {
		// What a stop drops from an event log's queue depends on timing, so let there be none.
		m.compare()
	}
	_, stderr, ok := m.try("", "stream", verb, "mirror", "log")
	allowed := verb == "start" || m.queues() || verb == "stop" && m.status == "STOPPED"
	require.Equal(m, allowed, ok, "%s when %s: %s", verb, m.status, stderr)
	if verb == "start" && !m.queues() {
		m.load()
	}
	if allowed {
		m.status = map[string]string{"start": "STREAMING", "pause": "PAUSED", "stop": "STOPPED"}[verb]
	}
}

func (m *model) compare() {
	m.control("start")
	m.wait("mirror", "log")
	m.replace = false
	var rows, outgoing, incoming []string
	for key, it := range m.items {
		if !m.matches(it) {
			continue
		}
		rows = append(rows, m.row(key))
		for far := range it.edges {
			outgoing = append(outgoing, code(key)+" "+far)
		}
		for otherKey, other := range m.items {
			for _, own := range []string{code(key), it.alias} {
				if other != nil && other.edges[own] {
					incoming = append(incoming, code(key)+" "+code(otherKey))
				}
			}
		}
	}
	const columns = `"OriginEntityCode", "PersistVersion", n, mail`
	edges := `select "OriginEntityCode", "%sCode" from "mirror%sEdges" e left join mirror r on r."Id" = e."EntityId"`
	require.ElementsMatch(m, rows, m.rows("select "+columns+" from mirror"))
	require.ElementsMatch(m, outgoing, m.rows(fmt.Sprintf(edges, "To", "Outgoing")))
	require.ElementsMatch(m, incoming, m.rows(fmt.Sprintf(edges, "From", "Incoming")))
	require.Equal(m, strings.Join(m.events, "\n"), strings.Join(m.rows(`select "ChangeType", `+columns+` from log order by "Sequence"`), "\n"))
	require.JSONEq(m, fmt.Sprintf(`{"exported": %d, "backlog": 0, "failed": 0}`, len(m.events)), m.stream("log", "exported backlog failed").String())
}
