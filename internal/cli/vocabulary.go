package cli

import (
	"context"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/cli/client"
)

// keyTypes are the types that a vocabulary key can have.
var keyTypes = []client.FieldType{
	client.FieldTypeText, client.FieldTypeInteger, client.FieldTypeNumber, client.FieldTypeBoolean,
	client.FieldTypeDate, client.FieldTypeDatetime, client.FieldTypeJson,
}

// maxFields is the most that the API lists. It has no further pages.
const maxFields = 1000

func (a *app) vocabularyCommand() *cobra.Command {
	return newGroup("vocabulary", "vocabularies", "Show vocabularies and set the types of their keys",
		a.listVocabulariesCommand(), a.getVocabularyCommand(), a.setTypeCommand())
}

func (a *app) listVocabulariesCommand() *cobra.Command {
	vocabularies := &table[client.Vocabulary]{
		empty:  "No vocabularies. Importing records makes them.",
		header: []string{"NAME", "KEYS"},
		row:    func(v client.Vocabulary) []string { return []string{v.Name, strconv.Itoa(len(v.Keys))} },
	}
	return a.newCommand(command{
		use:      "list",
		help:     "List the vocabularies.",
		examples: []string{"sluice vocabulary list"},
		run: func(ctx context.Context, _ []string) error {
			found, err := client.ListVocabularies(ctx, a.api)
			return vocabularies.print(a.out, listed(found.Vocabularies, err))
		},
	})
}

func (a *app) getVocabularyCommand() *cobra.Command {
	return a.newCommand(command{
		use:      "get VOCABULARY",
		help:     "Show a vocabulary's keys and their types.",
		examples: []string{"sluice vocabulary get customer"},
		run: func(ctx context.Context, args []string) error {
			found, err := client.ListVocabularies(ctx, a.api)
			if err != nil {
				return err
			}
			vocabulary, err := findNamed("vocabulary", args[0], found.Vocabularies, (*client.Vocabulary).GetName)
			if err != nil {
				return err
			}
			d := details{vocabulary.Name}
			for _, key := range vocabulary.Keys {
				d.add(key.Name, string(key.Type))
			}
			return a.out.result(vocabulary, d...)
		},
	})
}

// findNamed picks an item from a short list, by its name in any letter case.
func findNamed[T any](kind, name string, items []T, nameOf func(*T) string) (*T, error) {
	names := make([]string, len(items))
	for i := range items {
		names[i] = nameOf(&items[i])
		if strings.EqualFold(names[i], name) {
			return &items[i], nil
		}
	}
	return nil, fault.NotFound("%v%s", notFound(kind, name), fault.Suggest(name, names))
}

func (a *app) setTypeCommand() *cobra.Command {
	var decimalSeparator *string
	var dateFormats, nulls []string
	var dryRun, confirmed bool
	cmd := a.newCommand(command{
		use: "set-type KEY TYPE",
		help: `Declare a key, or change its type.

TYPE is one of ` + joined(client.Words(keyTypes)) + `. Stored
values are read as an import reads them. If one does not convert, it is listed
and nothing changes. Otherwise the streams that use the key reprocess.
A number has no leading zeros, so 0171 becomes 171. Such a change needs --yes.`,
		examples: []string{
			"sluice vocabulary set-type invoice.Total number --dry-run",
			"sluice vocabulary set-type invoice.Due date --date-format dd/MM/yyyy",
		},
		run: func(ctx context.Context, args []string) error {
			keyType, err := client.ParseEnum(args[1], keyTypes)
			if err != nil {
				return usagef("%v", err)
			}
			declared, err := client.DeclareKeys(ctx, a.api, []client.KeyInput{{Name: args[0], Type: keyType}}, decimalSeparator, dateFormats, nulls, dryRun, confirmed)
			for _, notice := range declared.DeclareKeys.Notices {
				a.out.notef("Note: %s", notice)
			}
			if err != nil {
				return err
			}
			outcome := "Unchanged"
			switch {
			case len(declared.DeclareKeys.Added) > 0:
				outcome = "Created"
			case len(declared.DeclareKeys.Retyped) > 0:
				outcome = "Updated"
			}
			result := map[string]string{"name": args[0], "type": string(keyType), "result": strings.ToLower(outcome)}
			if dryRun {
				return a.out.resultf(result, "Key %s (%s) would be %s. Nothing was changed.", args[0], keyType, result["result"])
			}
			return a.out.resultf(result, "%s key %s (%s)", outcome, args[0], keyType)
		},
	})
	flags := cmd.Flags()
	flags.StringArrayVar(&dateFormats, "date-format", nil, "a date `PATTERN`, such as dd/MM/yyyy; the first that matches wins (repeatable)")
	optionalFlag(cmd, &decimalSeparator, "decimal-separator", "'.' or ',', where numbers would be ambiguous")
	flags.StringArrayVar(&nulls, "null", nil, "a `TEXT` that means no value and is removed, such as N/A (repeatable)")
	flags.BoolVar(&dryRun, "dry-run", false, "only say what the change would do")
	confirmFlag(cmd, &confirmed)
	return cmd
}

func (a *app) fieldsCommand() *cobra.Command {
	fields := &table[client.Field]{
		empty:  "No fields.",
		header: []string{"NAME", "TYPE", "USED BY"},
		row:    func(f client.Field) []string { return []string{f.Name, string(f.Type), joined(f.Streams)} },
	}
	limit := maxFields
	cmd := a.newCommand(command{
		use:      "fields [SEARCH]",
		help:     "List the fields that filters, actions and mappings can use.",
		examples: []string{"sluice fields", "sluice fields email"},
		run: func(ctx context.Context, args []string) error {
			found, err := client.ListFields(ctx, a.api, optionalArg(args, 0), min(limit, maxFields))
			if len(found.Fields) == maxFields {
				a.out.warnf("only the first %d fields are listed; give a text to search for", maxFields)
			}
			return fields.print(a.out, listed(found.Fields, err))
		},
	})
	limitFlag(cmd, &limit)
	return cmd
}
