package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/cli/client"
)

// completionTimeout keeps a dead server from freezing the shell.
const completionTimeout = 3 * time.Second

func completeFlag(cmd *cobra.Command, name string, complete cobra.CompletionFunc) {
	must(cmd.RegisterFlagCompletionFunc(name, complete))
}

func completeWords[E ~string](choices []E) cobra.CompletionFunc {
	return cobra.FixedCompletions(client.Words(choices), cobra.ShellCompDirectiveNoFileComp)
}

// completeArgs completes each argument by the name of its parameter.
func (a *app) completeArgs(params []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
		param := paramAt(params, len(args))
		if param == "FILE" {
			return nil, cobra.ShellCompDirectiveDefault
		}
		names, directive := a.completeNames(param)(cmd, args, prefix)
		return slices.DeleteFunc(names, func(name string) bool { return slices.Contains(args, name) }), directive
	}
}

// completeNames completes with the server's names of a kind, such as STREAM.
func (a *app) completeNames(kind string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
		defer cancel()
		names := slices.DeleteFunc(a.names(ctx, kind, prefix), func(name string) bool {
			return !strings.HasPrefix(name, prefix) || name != escape(name)
		})
		return names, cobra.ShellCompDirectiveNoFileComp
	}
}

// names returns nothing if the server does not answer: a shell has no place for the error.
func (a *app) names(ctx context.Context, kind, search string) []string {
	switch kind {
	case "STREAM":
		found, _ := client.ListStreamNames(ctx, a.api, search)
		return texts(found.Streams.Nodes)
	case "TARGET":
		found, _ := client.ListTargetNames(ctx, a.api)
		return texts(found.Targets.Nodes)
	case "TERM":
		found, _ := client.ListTermNames(ctx, a.api)
		return texts(found.Terms.Nodes)
	case "CONNECTION":
		return a.connections().names(ctx)
	case "PIPELINE":
		return a.pipelines().names(ctx)
	case "SECRET":
		found, _ := client.ListSecrets(ctx, a.api)
		return mapped(found.Secrets, func(s client.Secret) string { return s.Name })
	case "FOLDER":
		found, _ := client.ListFolders(ctx, a.api)
		return mapped(found.Folders, func(f client.Folder) string { return f.Name })
	case "CONNECTOR":
		found, _ := client.ListConnectors(ctx, a.api)
		return mapped(found.Connectors, func(c client.Connector) string { return c.Name })
	case "FEATURE":
		found, _ := client.ListFeatures(ctx, a.api)
		return mapped(found.Features, func(f client.Feature) string { return f.Name })
	case "VOCABULARY":
		found, _ := client.ListVocabularies(ctx, a.api)
		return mapped(found.Vocabularies, func(v client.Vocabulary) string { return v.Name })
	case "TYPE":
		return client.Words(keyTypes)
	}
	return nil
}
