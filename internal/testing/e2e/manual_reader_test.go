//go:build unix

package e2e_test

import (
	"cmp"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/cli/clitest"
)

// reader follows one page of the manual, in a folder that has the examples and with nothing of the test's environment but PATH.
type reader struct {
	*world
	dir string
	env map[string]string
	// languages has what to do with a block in each.
	languages map[string]func(r *reader, text string)
	// standIns has what replaces a text of the page.
	standIns map[string]string
	// excused has the reason why a command or a block, named by its start, is not run.
	excused map[string]string
	// failing matches the commands whose exit status is 1.
	failing *regexp.Regexp
	// met has the stand-ins and excuses that were needed.
	met map[string]bool
}

func newReader(t *testing.T) *reader {
	r := &reader{world: newWarehouse(t), dir: t.TempDir(), standIns: map[string]string{}, met: map[string]bool{}}
	r.languages = map[string]func(*reader, string){
		"sh": (*reader).runScript, "console": (*reader).runTranscript, "yaml": (*reader).applyFile, "graphql": (*reader).send,
	}
	require.NoError(t, os.CopyFS(filepath.Join(r.dir, "examples"), os.DirFS(filepath.Join(checkoutPath, "examples"))))
	self, err := os.Executable()
	require.NoError(t, err)
	require.NoError(t, os.Symlink(self, filepath.Join(r.dir, "sluice")))
	r.save(".curlrc", "fail-with-body\nno-progress-meter\n")
	proxy := r.mock(func(response http.ResponseWriter, request *http.Request) {
		t.Errorf("an example tried to reach %s", request.Host)
		response.WriteHeader(http.StatusForbidden)
	})
	asSluice, yes, _ := strings.Cut(clitest.AsSluice, "=")
	r.env = map[string]string{
		asSluice: yes, "PATH": r.dir + ":" + os.Getenv("PATH"), "HOME": r.dir, "XDG_CACHE_HOME": r.dir, "WAREHOUSE_URL": r.warehouseURL,
		"SLUICE_DATA_DIR": t.TempDir(), "SLUICE_LISTEN": "127.0.0.1:0", "SLUICE_LOG_LEVEL": "warn",
		"http_proxy": proxy, "https_proxy": proxy, "no_proxy": "127.0.0.1",
	}
	return r
}

// mock serves on loopback, and returns its URL.
func (r *reader) mock(handler http.HandlerFunc) string {
	mock := httptest.NewServer(handler)
	r.Cleanup(mock.Close)
	return mock.URL
}

func (r *reader) save(name, content string) {
	require.NoError(r, os.WriteFile(filepath.Join(r.dir, name), []byte(content), 0o600))
}

func (r *reader) follow(examples []example) {
	for _, e := range examples {
		if run := r.languages[e.language]; e.language == "sh" || e.language == "console" {
			run(r, e.text) // These are excused command by command.
		} else if !r.isExcused(e.text) {
			require.NotNil(r, run, "nothing runs this block; add a way to `readings`, or excuse it there:\n%s", e.text)
			run(r, r.localised(e.text))
		}
	}
}

func (r *reader) requireNothingOutdated() {
	for _, name := range slices.Concat(slices.Collect(maps.Keys(r.standIns)), slices.Collect(maps.Keys(r.excused))) {
		require.True(r, r.met[name], "the page no longer has %q; take it out of `readings`", name)
	}
}

func (r *reader) isExcused(text string) (excused bool) {
	for name := range r.excused {
		if strings.HasPrefix(text, name) {
			r.met[name], excused = true, true
		}
	}
	return excused
}

var networkAddress = regexp.MustCompile(`\w+://\S*|[\w-]+\.example\.\w+|(localhost|\w+\.\w+):\d+`)

// localised puts in the stand-ins, and refuses a text that has an address without one.
func (r *reader) localised(text string) string {
	rest := text
	var pairs []string
	for written, standIn := range r.standIns {
		if strings.Contains(text, written) {
			r.met[written], rest, pairs = true, strings.ReplaceAll(rest, written, " "), append(pairs, written, standIn)
		}
	}
	require.Empty(r, networkAddress.FindString(rest), "give this address a stand-in in `readings`:\n%s", text)
	return strings.NewReplacer(pairs...).Replace(text)
}

func (r *reader) applyFile(text string) {
	r.save("example.yaml", text)
	r.runScript("sluice apply example.yaml")
}

var refusalInJSON = regexp.MustCompile(`"(errors|userErrors)":\[\{`)

func (r *reader) send(operation string) {
	result := r.Query(r, operation)
	require.NotNil(r, result.Value, operation)
	require.NotRegexp(r, refusalInJSON, result.String(), operation)
}

var (
	makeTarget   = regexp.MustCompile(`\bmake ([\w-]+)`)
	ciStep       = regexp.MustCompile(`\.ci/run (\w+)`)
	testedFolder = regexp.MustCompile(`\bgo test \./([\w/]+)`)
	testInput    = regexp.MustCompile(`(SLUICE_TEST_\w+)=|-run (\w+)`)
)

// requireNamesExist checks what can be checked of a command that is not run.
func (r *reader) requireNamesExist(command string) {
	require.NotRegexp(r, `^(\w+=\S* )*sluice `, command, "a sluice command is run, with stand-ins if need be")
	for _, target := range makeTarget.FindAllStringSubmatch(command, -1) {
		require.True(r, strings.Contains(r.sources("Makefile"), "\n"+target[1]+":"), "the Makefile has no target for: %s", command)
	}
	for _, step := range ciStep.FindAllStringSubmatch(command, -1) {
		require.True(r, strings.Contains(r.sources(".ci/run"), "\nstep_"+step[1]+"()"), ".ci/run has no step for: %s", command)
	}
	for _, folder := range testedFolder.FindAllStringSubmatch(command, -1) {
		tests := r.sources(path.Join(folder[1], "*_test.go"))
		for _, input := range testInput.FindAllStringSubmatch(command, -1) {
			require.True(r, strings.Contains(tests, cmp.Or(input[1], input[2])), "the tests do not know %s in: %s", input[0], command)
		}
	}
}

func (r *reader) sources(pattern string) (all string) {
	names, _ := fs.Glob(checkout, pattern)
	require.NotEmpty(r, names, pattern)
	for _, name := range names {
		content, err := fs.ReadFile(checkout, name)
		require.NoError(r, err)
		all += string(content)
	}
	return all
}
