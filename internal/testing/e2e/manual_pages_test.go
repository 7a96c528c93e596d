//go:build unix

package e2e_test

import (
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"

	"github.com/sluice/sluice/internal/cli"
	"github.com/sluice/sluice/internal/server"
)

const checkoutPath = "../../.."

var checkout = os.DirFS(checkoutPath)

// page is what can be checked in a page of the manual.
type page struct {
	examples              []example
	anchors, links, spans []string
}

// example is a block of code.
type example struct{ language, text string }

var notInAnchors = regexp.MustCompile(`[^\pL\pN_ -]`)

func readPage(t *testing.T, name string) (p page) {
	source, err := fs.ReadFile(checkout, name)
	require.NoError(t, err)
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	require.NoError(t, ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.FencedCodeBlock:
			p.examples = append(p.examples, example{string(node.Language(source)), string(node.Lines().Value(source))})
		case *ast.CodeBlock:
			p.examples = append(p.examples, example{text: string(node.Lines().Value(source))})
		case *ast.CodeSpan:
			p.spans = append(p.spans, plainText(node, source))
		case *ast.Link:
			p.links = append(p.links, string(node.Destination))
		case *ast.Image:
			p.links = append(p.links, string(node.Destination))
		case *ast.Heading:
			first := strings.ReplaceAll(notInAnchors.ReplaceAllString(strings.ToLower(plainText(node, source)), ""), " ", "-")
			anchor := first
			for n := 1; slices.Contains(p.anchors, anchor); n++ {
				anchor = fmt.Sprint(first, "-", n)
			}
			p.anchors = append(p.anchors, anchor)
		}
		return ast.WalkContinue, nil
	}))
	return p
}

func plainText(node ast.Node, source []byte) (all string) {
	if leaf, ok := node.(*ast.Text); ok {
		return string(leaf.Value(source))
	}
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		all += plainText(child, source)
	}
	return all
}

// readManual returns the README and all that is under docs, by path.
func readManual(t *testing.T) map[string]page {
	pages := map[string]page{"README.md": readPage(t, "README.md")}
	require.NoError(t, fs.WalkDir(checkout, "docs", func(name string, _ fs.DirEntry, err error) error {
		if path.Ext(name) == ".md" {
			pages[name] = readPage(t, name)
		}
		return err
	}))
	return pages
}

func TestTheManualsLinksResolveAndReachEveryPage(t *testing.T) {
	t.Parallel()
	pages, linked := readManual(t), map[string]bool{}
	pages["web/README.md"] = readPage(t, "web/README.md")
	for name, p := range pages {
		for _, link := range p.links {
			address, err := url.Parse(link)
			require.NoError(t, err, name)
			if address.IsAbs() {
				continue
			}
			target := name
			if address.Path != "" {
				target = path.Join(path.Dir(name), address.Path)
				linked[target] = true
			}
			_, err = fs.Stat(checkout, target)
			if assert.NoError(t, err, "%s links to %s", name, link) && address.Fragment != "" {
				assert.Contains(t, pages[target].anchors, address.Fragment, "%s links to %s", name, link)
			}
		}
	}
	for name := range pages {
		assert.True(t, linked[name] || name == "README.md", "no page links to %s", name)
	}
}

var (
	commandInProse = regexp.MustCompile(`^sluice((?: [a-z][a-z-]*)+)`)
	flagInProse    = regexp.MustCompile(` --[a-z-]+`)
)

func TestCommandsInTheManualsProseExistWithTheirFlags(t *testing.T) {
	t.Parallel()
	checked := 0
	for name, p := range readManual(t) {
		for _, span := range p.spans {
			named := commandInProse.FindStringSubmatch(span)
			if named == nil {
				continue
			}
			checked++
			var help strings.Builder
			cli.Run(t.Context(), cli.Env{Stdout: &help, Stderr: &help}, append(strings.Fields(named[1]), "--help"), server.Command("test"))
			// A command's own help starts its usage with its whole name, and any further words are arguments.
			usage := regexp.MustCompile(`Usage:\n  (sluice(?: [a-z][a-z-]*)+)`).FindStringSubmatch(help.String())
			isGroup := strings.Contains(help.String(), "Available Commands:")
			assert.True(t, usage != nil && (usage[1] == named[0] || !isGroup), "%s: there is no command `%s`", name, span)
			for _, flag := range flagInProse.FindAllString(span, -1) {
				assert.Regexp(t, `(?m)^ +(-\w,)?`+flag+`\s`, help.String(), "%s: `%s`", name, span)
			}
		}
	}
	require.Greater(t, checked, 50)
}
