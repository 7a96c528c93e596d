package e2e_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/server/servertest"
	"github.com/sluice/sluice/internal/testing/pgtest"
)

func TestBadDefinitionsNameTheirCauseAndChangeNothing(t *testing.T) {
	w := newWorld(t)
	w.set(1, "n", 1, "country", "Norway")
	w.exec("create table theirs (id int); insert into theirs values (7)")
	w.define("first", `export: {target: dw, name: taken}`)
	before := w.sluice("query")
	long := strings.Repeat("x", 63)

	for spec, message := range map[string]string{
		`filter: {field: item.contry, op: exists}`:                                             `:3: stream "s": spec.filter.field: unknown field "item.contry"; did you mean "item.country"\?`,
		`filter: {field: item.n, op: greater, value: many}`:                                    `spec.filter.value.*"many"`,
		`filter: {field: item.n, op: matches, value: x}`:                                       `spec.filter.op`,
		`filtr: {field: item.n, op: exists}`:                                                   `spec.filtr: unknown member; did you mean "filter"\?`,
		`actions: [{type: mask, field: item.contry}]`:                                          `spec.actions\[0\].field: unknown field`,
		`actions: {type: mask}`:                                                                `spec.actions: this must be a list`,
		`type: APPENDIX`:                                                                       `spec.type`,
		`export: {target: wd}`:                                                                 `there is no target "wd"; did you mean "dw"\?`,
		`export: {target: dw, mode: sync}`:                                                     `use synchronized or event_log`,
		`export: {target: dw, edges: [both]}`:                                                  `spec.export.edges\[0\]`,
		`export: {target: dw, take_over: perhaps}`:                                             `true or false`,
		`export: {target: dw, omit: [Id]}`:                                                     `needs all built-in columns`,
		`export: {target: dw, mappings: [{source: item.n}, {name: x}]}`:                        `mappings\[1\].source: this mapping has no source field`,
		`export: {target: dw, mappings: [{source: item.n, name: ""}]}`:                         `mappings\[0\].name: .*empty export name`,
		`export: {target: dw, mappings: [{source: item.n, name: Id}]}`:                         `mappings\[0\].name: .*a built-in column`,
		`export: {target: dw, mappings: [{source: item.n, type: "int); drop t"}]}`:             `mappings\[0\]`,
		`export: {target: dw, mappings: [{source: item.n, name: x}, {source: Name, name: x}]}`: `mappings\[1\].name: .*the mapping of item.n`,
		`export: {target: dw, mappings: [{source: item.n, name: ` + long + `1}, {source: Name, name: ` + long + `2}]}`: `(?s)mappings\[0\].*allows 63.*mappings\[1\]`,
		`export: {target: dw, mappings: [{source: item.n, name: ` + strings.Repeat("é", 32) + `}]}`:                    `mappings\[0\].*64 bytes`,
		`export: {target: dw, name: theirs}`:                              `table "theirs" exists and this stream did not make it.*take_over`,
		`export: {target: dw, name: taken}`:                               `belongs to stream "first"`,
		`export: {target: "${NOT_SET}"}`:                                  `the variable NOT_SET is not set`,
		`export: {target: dw, mappings: [{source: Tags, type: integer}]}`: `mappings\[0\].type: Tags has type list`,
		`export: [`: `not valid YAML`,
	} {
		good := "{kind: vocabulary, metadata: {name: extra}, spec: {keys: {a: text}}}\n---\n"
		require.Regexp(t, message, w.applyRefused("%s", good+streamDocument("s", spec)), spec)
	}
	require.Equal(t, before, w.sluice("query"))
	w.expect("table theirs", "7")

	w.run("s", `export: {target: dw, name: theirs, take_over: true, mappings: [{source: item.n, name: n}]}`)
	w.expect("select n from theirs", "1")
}

func TestMaskedValueCannotBeMappedToATypeThatItNeverHas(t *testing.T) {
	w := newWorld(t)
	w.set(1, "n", 1)
	const spec = "actions: [%s], export: {target: dw, allow_clear: [n], mappings: [{source: Name}, {source: item.%s, name: n, type: %s}]}"
	const mask = "{type: mask, field: item.N}"
	for _, c := range [][]any{
		{mask, "n", "number"},
		{"{type: hash, field: item.n, when: {field: Name, op: exists}}", "n", "integer"},
		{mask + ", {type: copy_value, field: item.n, to: item.copy}", "copy", "date"},
	} {
		require.Regexp(t, `spec.export.mappings\[1\].type: item.\w+ is masked or hashed`, w.applyRefused(streamDocument("s", spec), c...))
	}

	for _, c := range []struct{ actions, key, as, want string }{
		{mask, "n", "text", "********"},
		{mask, "n", "json", `"********"`},
		{mask + `, {type: replace, field: item.n, find: "*", replacement: "9"}`, "n", "integer", "99999999"},
		{"{type: copy_value, field: item.n, to: item.copy}, " + mask, "copy", "number", "1"},
	} {
		w.run("s", spec, c.actions, c.key, c.as)
		w.expect("select n from s", c.want)
	}
}

func TestTableMadeAfterTheSaveIsNotTouched(t *testing.T) {
	w := newWorld(t)
	w.define("items", `export: {target: dw}`)
	w.exec("create table items (id int); insert into items values (7)")
	require.Contains(t, w.refused("stream", "start", "items"), "did not make it")
	require.Equal(t, "NEW", w.stream("items", "status").At("status").String())
	w.expect("table items", "7")
}

func TestRefusedCredentialsBlockTheSaveAndAreNeverShown(t *testing.T) {
	w := newWorld(t)
	address, err := url.Parse(w.warehouseURL)
	require.NoError(t, err)
	address.User = url.UserPassword("nobody_here", "hunter2-secret")
	message := w.applyRefused("{kind: target, metadata: {name: other}, spec: {connector: postgres, properties: {url: %q}}}", address)
	require.Contains(t, message, "nobody_here")
	require.NotContains(t, message, "hunter2-secret")
	require.Nil(t, w.Query(t, `{ target(id: "other") { id } }`).Value)
}

func TestSecretsAreSealedKeptAndNeverReturned(t *testing.T) {
	w := newWorld(t)
	address, err := url.Parse(w.warehouseURL)
	require.NoError(t, err)
	password := pgtest.Password(t, w.warehouseURL)
	address.User = url.UserPassword(address.User.Username(), password)
	w.addTarget(address.String())
	w.fill(1)
	w.run("items", itemsSpec("synchronized"))
	before := w.rows(`select "Timestamp" from items`)

	printed := w.sluice("query")
	require.NotContains(t, printed+w.sluice("target", "get", "dw", "-o", "json"), password)
	require.NotRegexp(t, "created|updated", w.apply("%s", printed))
	require.JSONEq(t, `["url"]`, w.Query(t, `{ target(id: "dw") { secrets } }`).At("secrets").String())
	own := newOwnDatabase(w)
	require.NotContains(t, strings.Join(own.rows("select encode(settings, 'escape'), t::text from sluice.target t union all select '', a::text from sluice.audit a"), ""), password)

	address.User = url.User(address.User.Username())
	w.apply("{kind: target, metadata: {name: dw}, spec: {connector: postgres, properties: {url: %q, password: %q}}}", address, password)
	w.set(2, "n", 2)
	w.wait("items")
	w.expect(`select "Timestamp" from items where n = 1`, before...)
}

func TestMovingATargetReprocesses(t *testing.T) {
	w := newWorld(t)
	w.fill(2)
	w.run("items", itemsSpec("synchronized"))
	elsewhere := newWarehouse(t)
	w.addTarget(elsewhere.warehouseURL)
	w.wait("items")
	elsewhere.expect(mirror, "1 1", "2 2")
	require.Contains(t, w.refused("target", "delete", "dw"), "items")
}

func TestAPINeedsATokenAndProbesDoNot(t *testing.T) {
	w := newWorld(t)
	for _, token := range []string{"", "wrong"} {
		response := servertest.Client{URL: w.URL, Token: token}.Post(t, "{ version }")
		require.Equal(t, http.StatusUnauthorized, response.Status)
		require.Nil(t, response.Data)
	}
	for _, path := range []string{"/healthz", "/readyz", "/playground"} {
		response, err := http.Get(w.URL + path)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		require.Equal(t, http.StatusOK, response.StatusCode, path)
	}
}
