package cli

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"

	"github.com/sluice/sluice/internal/cli/client"
	"github.com/sluice/sluice/internal/export/filter"
)

// parsedValue is a flag that hands each of its values to a function.
type parsedValue struct {
	kind  string
	parse func(string) error
}

func (v parsedValue) Set(text string) error { return v.parse(text) }
func (v parsedValue) Type() string          { return v.kind }
func (parsedValue) String() string          { return "" }

// optionalFlag leaves *text nil unless the flag is given, which keeps an empty value apart from none.
func optionalFlag[S ~string](cmd *cobra.Command, text **S, name, usage string) {
	cmd.Flags().Var(parsedValue{"string", func(given string) error {
		*text = new(S(given))
		return nil
	}}, name, usage)
}

func limitFlag(cmd *cobra.Command, limit *int) {
	cmd.Flags().Var(parsedValue{"int", func(text string) (err error) {
		*limit, err = strconv.Atoi(text)
		if err != nil || *limit < 1 {
			return errors.New("give a whole number above 0")
		}
		return nil
	}}, "limit", "list at most this many (default all)")
}

func timeoutFlag(cmd *cobra.Command, timeout *time.Duration, fallback time.Duration) {
	*timeout = fallback
	cmd.Flags().Var(parsedValue{"duration", func(text string) (err error) {
		*timeout, err = time.ParseDuration(text)
		if err != nil || *timeout <= 0 {
			return errors.New("give a length of time with its unit, such as 90s or 5m")
		}
		return nil
	}}, "timeout", fmt.Sprintf("when to give up (default %s)", fallback))
}

func timeFlag(cmd *cobra.Command, instant **time.Time, name, usage string) {
	cmd.Flags().Var(parsedValue{"time", func(text string) error {
		if ago, err := time.ParseDuration(text); err == nil {
			*instant = new(time.Now().Add(-ago.Abs()))
			return nil
		}
		for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", time.DateOnly} {
			if parsed, err := time.Parse(layout, text); err == nil {
				*instant = &parsed
				return nil
			}
		}
		return errors.New("give a day (2026-12-31), an instant (2026-12-31T23:59:59Z) or how long ago (2h)")
	}}, name, usage)
}

// enumValue is a flag that takes one of an enum's values.
type enumValue[E ~string] struct {
	value   *E
	choices []E
}

func (v enumValue[E]) Set(word string) (err error) {
	*v.value, err = client.ParseEnum(word, v.choices)
	return err
}
func (v enumValue[E]) String() string { return strings.ToLower(string(*v.value)) }
func (enumValue[E]) Type() string     { return "string" }

func enumFlag[E ~string](cmd *cobra.Command, value *E, choices []E, name, usage string) {
	cmd.Flags().Var(enumValue[E]{value, choices}, name, usage+": "+strings.Join(client.Words(choices), ", "))
	completeFlag(cmd, name, completeWords(choices))
}

// optionalEnumFlag is enumFlag for a value that stays nil unless the flag is given.
func optionalEnumFlag[E ~string](cmd *cobra.Command, value **E, choices []E, name, usage string) {
	cmd.Flags().Var(parsedValue{"string", func(word string) error {
		parsed, err := client.ParseEnum(word, choices)
		*value = &parsed
		return err
	}}, name, usage+": "+strings.Join(client.Words(choices), ", "))
	completeFlag(cmd, name, completeWords(choices))
}

// enumsFlag takes any number of an enum's values, repeated or with commas between them.
func enumsFlag[E ~string](cmd *cobra.Command, values *[]E, choices []E, name, usage string) {
	cmd.Flags().Var(parsedValue{"strings", func(words string) error {
		for word := range strings.SplitSeq(words, ",") {
			value, err := client.ParseEnum(strings.TrimSpace(word), choices)
			if err != nil {
				return err
			}
			*values = append(*values, value)
		}
		return nil
	}}, name, usage+": "+strings.Join(client.Words(choices), ", "))
	completeFlag(cmd, name, completeWords(choices))
}

// filterFlag takes a filter as a manifest has it.
func filterFlag(cmd *cobra.Command, input **client.FilterInput) {
	cmd.Flags().Var(parsedValue{"yaml", func(text string) error {
		decoder := yaml.NewDecoder(strings.NewReader(text))
		decoder.KnownFields(true)
		var node filter.Node
		err := decoder.Decode(&node)
		if err == nil {
			*input, err = client.NewFilterInput(node)
			return err
		}
		if errors.Is(err, io.EOF) {
			err = errors.New("it is empty")
		}
		return fmt.Errorf("write a filter like {field: Name, op: equals, value: Ada} or {all: [...]}: %w", err)
	}}, "filter", "only the records that this filter, in YAML or JSON, selects")
}

// acceptWithoutEffect takes those of Decodable's flags that only concern its cloud, with a notice.
func (a *app) acceptWithoutEffect(flags *pflag.FlagSet, names ...string) {
	for _, name := range names {
		flags.Var(parsedValue{"string", func(string) error {
			a.out.notef("Note: --%s has no effect here.", name)
			return nil
		}}, name, "")
		must(flags.MarkHidden(name))
	}
}

// require marks flags that must be given.
func require(cmd *cobra.Command, names ...string) {
	for _, name := range names {
		must(cmd.MarkFlagRequired(name))
	}
}

// requireAny demands at least one of the flags that the command has so far.
func requireAny(cmd *cobra.Command) {
	var names []string
	cmd.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	cmd.MarkFlagsOneRequired(names...)
}

// must is for errors that only a misspelt flag name in this package can cause.
func must(err error) {
	if err != nil {
		panic(err)
	}
}

// confirmFlag adds --yes to a command that the server refuses at first if it would lose data.
func confirmFlag(cmd *cobra.Command, confirmed *bool) {
	cmd.Flags().BoolVarP(confirmed, "yes", "y", false, "go ahead although data is lost; without it, the command says what would be lost")
}
