//go:build unix

package e2e_test

import (
	"bufio"
	"cmp"
	"context"
	"os/exec"
	"regexp"
	"strings"
	"syscall"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/testing/pgtest"
)

// step is a command, and the output that the page shows for it.
type step struct{ command, shown string }

var hereDocument = regexp.MustCompile(`<<'(\w+)'\n`)

func (s step) isComplete() bool {
	if opened := hereDocument.FindStringSubmatch(s.command); opened != nil {
		return strings.HasSuffix(s.command, "\n"+opened[1]+"\n")
	}
	return !strings.HasSuffix(s.command, "\\\n")
}

// steps splits a block whose lines of commands and of output start with different prefixes, one of them empty.
func steps(block, commandPrefix, outputPrefix string) (all []step) {
	for line := range strings.Lines(block) {
		command, isCommand := strings.CutPrefix(line, commandPrefix)
		output, isOutput := strings.CutPrefix(line, outputPrefix)
		switch last := len(all) - 1; {
		case last >= 0 && !all[last].isComplete():
			all[last].command += line
		case last >= 0 && isOutput && (outputPrefix != "" || !isCommand):
			all[last].shown += output
		default:
			all = append(all, step{command: command})
		}
	}
	return all
}

// runScript runs commands whose output, if it is shown, follows in comments.
func (r *reader) runScript(block string) { r.runSteps(steps(block, "", "# ")) }

func (r *reader) runTranscript(block string) { r.runSteps(steps(block, "$ ", "")) }

var (
	// endless has, for commands that go on until they are stopped, the output that shows that they work. The first match applies.
	endless = []struct {
		command *regexp.Regexp
		works   string
	}{
		{regexp.MustCompile(`\bsluice serve .*--demo`), "psql"},
		{regexp.MustCompile(`\bsluice serve\b`), "Sluice is ready at"},
		{regexp.MustCompile(`^curl -N`), `data: {"data":{`},
	}
	clientProgram = regexp.MustCompile(`\b(curl|jq|psql|pg_dump|pg_restore)\b`)
	omittedLines  = regexp.MustCompile(`(?m)^ *…\n`)
)

func (r *reader) runSteps(all []step) {
	for _, s := range all {
		if r.isExcused(s.command) {
			r.requireNamesExist(s.command)
			continue
		}
		output := r.runCommand(strings.TrimSpace(r.localised(s.command)))
		require.NotRegexp(r, refusalInJSON, output, s.command)
		if s.shown != "" {
			pattern := "^" + omittedLines.ReplaceAllString(regexp.QuoteMeta(s.shown), `(.*\n)+`) + "$"
			matches := regexp.MustCompile(pattern).MatchString(strings.TrimSuffix(output, "\n") + "\n")
			require.True(r, matches, "%sprints:\n%s\nand the page shows:\n%s", s.command, output, s.shown)
		}
	}
}

// runCommand returns a command's standard output or, without any, its errors.
func (r *reader) runCommand(command string) string {
	for _, program := range append(clientProgram.FindAllString(command, -1), "bash") {
		if _, err := exec.LookPath(program); err != nil {
			pgtest.Missing(r.T, err.Error())
		}
	}
	for _, e := range endless {
		if e.command.MatchString(command) {
			return r.runUntil(command, e.works)
		}
	}
	shell, errors := r.shell(command)
	output, _ := shell.Output()
	status := 0
	if r.failing != nil && r.failing.MatchString(command) {
		status = 1
	}
	require.Equal(r, status, shell.ProcessState.ExitCode(), "%s\n%s%s", command, output, errors)
	return cmp.Or(string(output), errors.String())
}

// runUntil stops a command once it has printed a text.
func (r *reader) runUntil(command, text string) string {
	shell, errors := r.shell(command)
	stdout, err := shell.StdoutPipe()
	require.NoError(r, err)
	require.NoError(r, shell.Start())
	var output string
	for lines := bufio.NewScanner(stdout); !strings.Contains(output, text) && lines.Scan(); {
		output += lines.Text() + "\n"
	}
	_ = shell.Cancel()
	_ = shell.Wait()
	require.Contains(r, output, text, "%s\n%s", command, errors)
	return output
}

func (r *reader) shell(command string) (shell *exec.Cmd, errors *strings.Builder) {
	ctx, cancel := context.WithTimeout(r.Context(), patience)
	r.Cleanup(cancel)
	shell, errors = exec.CommandContext(ctx, "bash", "-euo", "pipefail", "-c", command), &strings.Builder{}
	shell.Dir, shell.Stderr, shell.SysProcAttr = r.dir, errors, &syscall.SysProcAttr{Setpgid: true}
	shell.Cancel = func() error { return syscall.Kill(-shell.Process.Pid, syscall.SIGTERM) }
	for name, text := range r.env {
		shell.Env = append(shell.Env, name+"="+text)
	}
	return shell, errors
}
