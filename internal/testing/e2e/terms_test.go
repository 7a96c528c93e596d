package e2e_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func termDocument(name, filter string) string {
	return fmt.Sprintf("---\nkind: term\nmetadata: {name: %s}\nspec: {filter: %s}\n", name, filter)
}

// activeStream is the document of a stream that apply starts, and that sends item.n to a table of its own name.
func activeStream(name, spec string) string {
	return fmt.Sprintf("---\nkind: stream\nmetadata: {name: %s}\nspec: {%s, execution: {active: true}, export: {target: dw, mappings: [{source: item.n, name: n}]}}\n", name, spec)
}

func upTo(n int) string { return fmt.Sprintf("{field: item.n, op: less_or_equal, value: %d}", n) }

// newTermWorld has the items 1 to 6. Stream direct uses term low. Stream nested uses it through term low-odd, and also takes item 6.
func newTermWorld(t *testing.T) *world {
	w := newWorld(t)
	w.fill(6)
	w.apply("%s", activeStream("direct", "filter: {term: low}")+
		activeStream("nested", "filter: {any: [{term: low-odd}, {field: item.n, op: equals, value: 6}]}")+
		termDocument("low-odd", "{all: [{term: low}, {field: item.n, op: in, value: [1, 3, 5]}]}")+
		termDocument("low", upTo(2)))
	w.expectItems("1 2", "1 6")
	return w
}

func (w *world) expectItems(direct, nested string) {
	w.Helper()
	w.wait("direct", "nested")
	w.expect("select n from direct order by n", strings.Fields(direct)...)
	w.expect("select n from nested order by n", strings.Fields(nested)...)
}

func TestEditingATermEditsItsStreams(t *testing.T) {
	w := newTermWorld(t)
	printed := w.sluice("query", "--kind", "term,stream")
	require.Contains(t, printed, "  filter:\n    term: low\n")
	require.Contains(t, printed, "  execution:\n    active: true\n")
	require.Equal(t, 4, strings.Count(w.apply("%s", printed), "unchanged"))
	require.Equal(t, "1\n", w.sluice("records", "count", "--filter", "{term: low-odd}"))
	require.Regexp(t, `term +low-odd +- +term low +stream nested`, w.sluice("lineage", "low-odd"))
	require.Regexp(t, `(?s)FAIL  term low-odd.*pass  term low\n`, w.sluice("stream", "explain", "nested", code(2)))

	plan, _, ok := w.try(termDocument("low", upTo(4)), "plan", "-")
	require.True(t, ok)
	require.Regexp(t, `(?s)Stream direct.* 2 added.*Stream nested.* 1 added`, plan)
	require.Equal(t, plan, w.sluice("term", "update", "low", "--filter", upTo(4), "--plan"))
	w.expectItems("1 2", "1 6")

	w.sluice("stream", "pause", "nested")
	w.sluice("term", "update", "low", "--filter", upTo(4))
	w.sluice("stream", "start", "nested")
	w.expectItems("1 2 3 4", "1 3 6")
	require.Contains(t, w.sluice("stream", "diff", "nested", "1"), `+    value: "4"`)
	require.Contains(t, w.sluice("audit", "--stream", "nested"), "filter")

	// A new name sends nothing, and neither does putting a term's rule in its place.
	sent := w.rows("select xmin::text from direct order by n")
	w.sluice("term", "update", "low", "--name", "small")
	require.Contains(t, w.sluice("term", "get", "low-odd"), "{term: small}")
	require.Contains(t, w.sluice("stream", "get", "direct"), "{term: small}")
	w.sluice("stream", "update", "direct", "--filter", upTo(4))
	w.wait("direct")
	require.Equal(t, sent, w.rows("select xmin::text from direct order by n"))

	// A restore finds the term under its new name, and takes it as it is now.
	require.Contains(t, w.sluice("stream", "restore", "direct", "1", "--plan"), `Term "small" has been edited since version 1`)
	w.sluice("stream", "restore", "direct", "1")
	require.Contains(t, w.refused("stream", "restore", "direct", "1"), `differs only in the rules of term "small"`)
	w.sluice("feature", "enable", "duplicate-actions")
	w.sluice("stream", "duplicate", "direct")
	w.sluice("term", "update", "small", "--filter", upTo(1))
	w.expectItems("1", "1 6")
	require.Contains(t, w.sluice("term", "get", "small"), "direct, direct_duplicate, nested")

	// A deleted term comes back as the rules that it had.
	w.sluice("stream", "update", "nested", "--filter", upTo(5))
	w.sluice("term", "delete", "low-odd")
	w.sluice("stream", "restore", "nested", "1")
	require.Contains(t, w.sluice("stream", "get", "nested"), "{all: [{term: small}, ")
	w.expectItems("1", "1 6")
}

func TestWhatWouldBreakATermOrItsStreamsIsRefused(t *testing.T) {
	w := newTermWorld(t)
	refusal := func(documents string) string { return w.applyRefused("%s", documents) }
	require.Contains(t, w.refused("term", "delete", "low"), `term "low-odd"`)
	require.Contains(t, w.refused("term", "delete", "low-odd"), `used by stream "nested"`)
	require.Contains(t, w.refused("term", "update", "low", "--filter", "{term: low-odd}"), "low → low-odd → low")
	require.Contains(t, w.refused("term", "create", "--name", "me", "--filter", "{term: me}"), "me → me")
	require.Contains(t, refusal(termDocument("a", "{term: b}")+termDocument("b", "{any: [{term: a}]}")), "a → b → a")
	require.Contains(t, refusal(termDocument("a", "{all: []}")), "at least one rule")
	require.Contains(t, refusal(termDocument("a", "{field: item.m, op: exists}")), "spec.filter.field")
	require.Contains(t, refusal(activeStream("s", "filter: {all: [{term: lov}]}")), `filter.all[0].term: there is no term "lov"; did you mean "low"?`)
	require.Contains(t, refusal(activeStream("s", `filter: {term: ""}`)), "name the term")
	require.Contains(t, refusal(activeStream("s", "filter: {term: low, all: ["+upTo(9)+"]}")), "a term stands alone")

	// Each of these terms is twice the size of the one before.
	doubling := termDocument("t0", upTo(1))
	for i := 1; i < 40; i++ {
		doubling += termDocument(fmt.Sprint("t", i), fmt.Sprintf("{any: [{term: t%d}, {term: t%[1]d}]}", i-1))
	}
	require.Contains(t, refusal(doubling), "at most 1000 rules")
	long := fmt.Sprintf("{field: Name, op: in, value: [%s]}", strings.Repeat(strings.Repeat("x", 100)+",", 6000))
	require.Contains(t, refusal(termDocument("long", long)+activeStream("s", "filter: {any: [{term: long}, {term: long}]}")), "at most 1 MiB")

	// An edit that one stream cannot take changes none.
	many := func(n int) string { return "{any: [" + strings.Repeat(upTo(5)+",", n) + "]}" }
	require.Contains(t, refusal(termDocument("low", many(999))), `this would break stream "nested"`)
	require.Contains(t, refusal(termDocument("low", many(1000))), `this would break term "low-odd"`)
	require.Equal(t, 1, w.stream("direct", "version").At("version").Int())

	w.set(1, "size", "12")
	w.apply("%s", termDocument("unused", "{field: item.size, op: matches, value: ^1}"))
	require.Contains(t, w.refused("vocabulary", "set-type", "item.size", "integer"), `this would break term "unused"`)
	w.sluice("vocabulary", "set-type", "item.n", "integer")
	w.expectItems("1 2", "1 6")

	w.sluice("query", "--kind", "term,stream", "-X", "delete")
	require.Empty(t, w.sluice("term", "list"))
}

func TestTermsTakeRelatedFieldsAndTimeRules(t *testing.T) {
	w := newWorld(t)
	w.apply("kind: vocabulary\nmetadata: {name: item}\nspec: {keys: {seen: datetime}}")
	seen := func(ago time.Duration) string { return time.Now().Add(-ago).UTC().Format(time.RFC3339) }
	w.set(1, "n", 1, "seen", seen(time.Hour))
	w.set(2, "n", 2, "seen", seen(72*time.Hour))
	w.sluice("records", "set", code(3), "item.n=3", "--edge", "/PartOf="+code(1))
	w.apply("%s", termDocument("recent", "{field: item.seen, op: within_last, value: 1d}")+
		termDocument("part", "{field: /PartOf->item.n, op: equals, value: 1}")+
		activeStream("direct", "filter: {term: recent}")+activeStream("nested", "filter: {any: [{term: recent}, {term: part}]}"))
	w.expectItems("1", "1 3")

	w.sluice("term", "update", "recent", "--filter", "{field: item.seen, op: within_last, value: 7d}")
	w.expectItems("1 2", "1 2 3")
	w.set(1, "n", 4)
	w.expectItems("2 4", "2 4")
}

func TestATermsOwnerCannotChangeWhatOthersExport(t *testing.T) {
	w := newWorld(t)
	w.fill(3)
	w.sluice("role", "create", "author", "--streams", "consulted", "--records", "accountable")
	w.sluice("user", "create", "ada", "--role", "author")
	token := strings.TrimSpace(w.sluice("token", "create", "test", "--user", "ada"))
	ada := func(args ...string) []string { return append(args, "--token", token) }

	w.sluice(ada("term", "create", "--name", "low", "--filter", upTo(1))...)
	w.apply("%s", termDocument("outer", "{term: low}")+activeStream("items", "actions: [{type: set_value, field: item.n, value: 0, when: {term: outer}}]"))
	require.Contains(t, w.refused(ada("term", "update", "outer", "--description", "mine")...), `can change term "outer"`)
	require.Contains(t, w.refused(ada("term", "update", "low", "--filter", upTo(2))...), `can change stream "items"`)
	// A new type has Sluice itself save the stream, which must not carry the edit past the check.
	_, refusal, _ := w.try(termDocument("low", upTo(2))+"---\nkind: vocabulary\nmetadata: {name: item}\nspec: {keys: {n: integer}}", ada("apply", "-")...)
	require.Contains(t, refusal, `can change stream "items"`)
	w.sluice(ada("term", "update", "low", "--name", "small")...)
	w.wait("items")
	w.expect("select n from items order by n", "0", "2", "3")

	w.sluice("stream", "owners", "items", "--add", "ada")
	w.sluice(ada("term", "update", "small", "--filter", upTo(2))...)
	w.wait("items")
	w.expect("select n from items order by n", "0", "0", "3")
	require.Contains(t, w.sluice("term", "owners", "small"), "ada")
	require.Regexp(t, "ada +update +TERM +small +filter", w.sluice("audit", "--kind", "term"))
}

func TestErasureTakesAValueOutOfATermsPast(t *testing.T) {
	const email = "ada@example.com"
	w := newWorld(t)
	w.set(1, "n", 1, "email", email)
	w.set(2, "n", 2, "email", "bob@example.com")
	w.apply("%s", termDocument("others", "{field: item.email, op: not_equals, value: "+email+"}")+activeStream("items", "filter: {term: others}"))
	require.Contains(t, w.sluice("records", "erase", code(1), "--yes"), "the term's definition, through others")

	w.sluice("term", "update", "others", "--filter", "{field: item.email, op: exists}")
	w.until("the value has left the history", func() bool {
		return !strings.Contains(w.sluice("audit", "-o", "json")+w.sluice("stream", "history", "items", "-o", "json"), email)
	})
}

func TestApplyStartsAndPausesAnExportStream(t *testing.T) {
	w := newWorld(t)
	w.fill(2)
	active := activeStream("items", "filter: "+upTo(9))
	inactive := strings.Replace(active, "active: true", "active: false", 1)
	status := func() string { return w.stream("items", "status").At("status").String() }

	w.apply("%s", inactive)
	plan, _, _ := w.try(active, "plan", "-")
	require.Regexp(t, `Stream items would be updated\n +Rows +2 added`, plan)
	require.Equal(t, "NEW", status())

	require.Contains(t, w.apply("%s", active), "updated")
	require.Contains(t, w.apply("%s", active), "unchanged")
	w.wait("items")
	require.Contains(t, w.apply("%s", inactive), "updated")
	require.Equal(t, "PAUSED", status())
	w.remove(1)
	w.apply("%s", active)
	w.wait("items")
	w.expect("select n from items", "2")

	w.apply("%s", strings.Replace(active, "execution: {active: true},", "", 1))
	require.Equal(t, "STREAMING", status())
	require.NotContains(t, w.sluice("query"), "execution")

	require.Contains(t, w.applyRefused("kind: stream\nmetadata: {name: rows}\nspec: {schema_v2: {fields: [{name: n, type: int}]}, execution: {active: true}}"),
		"only an export stream is started")
}
