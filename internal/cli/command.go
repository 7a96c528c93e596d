package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/cli/client"
)

// command describes a command that does something.
type command struct {
	// use is the name and then the arguments, such as "retry STREAM [ID...]".
	// It also decides how many arguments are accepted, and how they are completed.
	use string
	// help is a line that sums the command up, and then any paragraphs.
	help     string
	examples []string
	run      func(ctx context.Context, args []string) error
}

func (a *app) newCommand(c command) *cobra.Command {
	params := strings.Fields(c.use)[1:]
	short, _, _ := strings.Cut(c.help, "\n")
	return &cobra.Command{
		Use:               c.use,
		Short:             strings.TrimSuffix(short, "."),
		Long:              c.help,
		Example:           "  " + strings.Join(c.examples, "\n  "),
		Args:              func(_ *cobra.Command, args []string) error { return checkArgs(params, args) },
		ValidArgsFunction: a.completeArgs(params),
		RunE:              func(cmd *cobra.Command, args []string) error { return c.run(cmd.Context(), args) },
	}
}

// pagedCommand returns a command that prints the pages of a list, up to --limit. c needs no run.
func (t *table[T]) pagedCommand(a *app, c command, fetch func(ctx context.Context, args []string, first int, after *string) ([]T, client.PageInfo, error)) *cobra.Command {
	var limit int
	c.run = func(ctx context.Context, args []string) error {
		return t.print(a.out, client.Pages(limit, func(first int, after *string) ([]T, client.PageInfo, error) { return fetch(ctx, args, first, after) }))
	}
	cmd := a.newCommand(c)
	limitFlag(cmd, &limit)
	return cmd
}

// deleteCommand returns `delete` for a kind of thing, one of which is named example.
func (a *app) deleteCommand(noun, example, help string, remove func(ctx context.Context, id string) (client.Deletion, error)) *cobra.Command {
	return a.newCommand(command{
		use:      "delete " + strings.ToUpper(noun),
		help:     help,
		examples: []string{"sluice " + noun + " delete " + example},
		run: func(ctx context.Context, args []string) error {
			deletion, err := remove(ctx, args[0])
			return a.out.deleted(noun, deletion, err)
		},
	})
}

func checkArgs(params, args []string) error {
	switch {
	case len(args) < len(params) && !strings.HasPrefix(params[len(args)], "["):
		return fmt.Errorf("%s is missing", paramName(params[len(args)]))
	case paramAt(params, len(args)-1) == "" && len(args) > 0:
		return fmt.Errorf("unexpected argument %s", fault.Quote(args[len(params)]))
	}
	return nil
}

// paramAt returns the name of the parameter that takes argument i, or "" if none does.
func paramAt(params []string, i int) string {
	last := len(params) - 1
	switch {
	case i < 0 || last < 0:
		return ""
	case i <= last:
		return paramName(params[i])
	case strings.Contains(params[last], "..."):
		return paramName(params[last])
	}
	return ""
}

func paramName(param string) string { return strings.Trim(param, "[].") }

// newGroup returns a command that holds others, and shows the first example of its first few.
func newGroup(name, alias, short string, children ...*cobra.Command) *cobra.Command {
	var examples []string
	for _, child := range children[:min(3, len(children))] {
		first, _, _ := strings.Cut(child.Example, "\n")
		examples = append(examples, first)
	}
	group := &cobra.Command{
		Use:                        name,
		Aliases:                    []string{alias},
		Short:                      short,
		Example:                    strings.Join(examples, "\n"),
		SuggestionsMinimumDistance: 2,
		// Left to itself, cobra answers a mistyped verb with the help and status 0.
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return cmd.Help()
			}
			hint := ""
			if similar := cmd.SuggestionsFor(args[0]); len(similar) > 0 {
				hint = "; did you mean " + strings.Join(similar, " or ") + "?"
			}
			return usagef("%s has no command %s%s", name, fault.Quote(args[0]), hint)
		},
	}
	group.AddCommand(children...)
	return group
}

// optionalArg returns argument i, or nil if it was not given.
func optionalArg(args []string, i int) *string {
	if i < len(args) {
		return &args[i]
	}
	return nil
}
