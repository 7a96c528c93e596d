package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/cli/client"
)

const (
	exitFailed   = 1
	exitUsage    = 2
	exitNoServer = 3
)

// errReported fails a command that has already said why.
var errReported = errors.New("already reported")

// usageError is a mistake in the command line itself. It gives exit status 2.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

func notFound(kind, id string) error {
	return fault.NotFound("there is no %s %s", kind, fault.Quote(id))
}

// existing returns what a query has found, or else the query's error, or that there is no such thing.
func existing[T any](found *T, err error, kind, id string) (T, error) {
	if found == nil {
		return *new(T), cmp.Or(err, notFound(kind, id))
	}
	return *found, err
}

// report explains err on standard error and returns the exit status.
func (a *app) report(cmd *cobra.Command, err error) int {
	var usage usageError
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errReported):
		return exitFailed
	case errors.Is(err, context.Canceled):
		a.out.notef("Interrupted.")
		return exitFailed
	}
	for _, message := range explain(cmd, err) {
		a.out.errorf("%s", message)
	}
	switch {
	case errors.As(err, &usage):
		a.out.notef("See '%s --help'.", cmd.CommandPath())
		return exitUsage
	case fault.Has(err, fault.CodeUnconfirmed) && cmd.Flags().Lookup("yes") != nil:
		a.out.notef("Nothing has changed. To go ahead all the same, repeat the command with --yes.")
	case errors.Is(err, client.ErrUnreachable):
		a.out.notef("Start one with 'sluice serve', or set SLUICE_URL and SLUICE_TOKEN to those of a running one.")
		return exitNoServer
	case errors.Is(err, client.ErrTokenRefused):
		a.out.notef("Set SLUICE_TOKEN or --token to a token of that server. For a server on this machine, unset SLUICE_URL and SLUICE_TOKEN.")
		return exitNoServer
	}
	return exitFailed
}

// explain returns a message for each fault in err, with its path in the command line's terms.
func explain(cmd *cobra.Command, err error) []string {
	faults := fault.List(err)
	if faults == nil {
		return []string{strings.TrimSpace(err.Error())}
	}
	messages := make([]string, len(faults))
	for i, f := range faults {
		flag, path := splitPath(cmd, f.Path)
		messages[i] = (&fault.Error{Path: path, Message: f.Message}).Error()
		if flag != "" {
			messages[i] = "--" + flag + ": " + messages[i]
		}
	}
	return messages
}

// flagsByInput names the flags that are not spelled as the API's inputs are.
var flagsByInput = map[string]string{
	"areas": "area", "columnTypes": "column-type", "dateFormats": "date-format", "edges": "edge", "entityType": "type",
	"first": "limit", "kinds": "kind", "last": "limit", "nullBadCells": "bad-cells", "nulls": "null", "properties": "prop",
	"severities": "severity", "statuses": "status", "tags": "tag", "timeoutSeconds": "timeout", "types": "type",
	"fields": "field", "retentionSeconds": "retention", "startPositions": "start-position", "stream": "stream-id",
}

// splitPath turns a path through the API's inputs into the flag that gave the
// input, if any, and the rest of the path as a manifest spells it.
func splitPath(cmd *cobra.Command, path []string) (flag string, rest []string) {
	if len(path) > 0 && (path[0] == "input" || path[0] == "where") {
		path = path[1:]
	}
	if len(path) > 1 && path[0] == "schema" {
		path = path[1:2] // The messages name the field.
	}
	path = withoutIndex(path)
	if len(path) == 0 {
		return "", nil
	}
	name, renamed := flagsByInput[path[0]]
	if !renamed {
		name = separateWords(path[0], "-")
	}
	switch {
	case cmd.Flags().Lookup(name) != nil:
		flag, path = name, withoutIndex(path[1:])
	case path[0] != "filter" && path[0] != "actions" && path[0] != "export":
		// The rest are arguments, which the messages quote.
		return "", nil
	}
	for _, step := range path {
		rest = append(rest, separateWords(step, "_"))
	}
	return flag, rest
}

func withoutIndex(path []string) []string {
	if len(path) > 0 {
		if _, err := strconv.Atoi(path[0]); err == nil {
			return path[1:]
		}
	}
	return path
}

var capital = regexp.MustCompile("[A-Z]")

// separateWords turns headerRow into header-row or header_row.
func separateWords(camelCase, separator string) string {
	return capital.ReplaceAllStringFunc(camelCase, func(letter string) string { return separator + strings.ToLower(letter) })
}
