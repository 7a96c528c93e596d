package graph

import (
	"context"
	"fmt"
	"net/http"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"
	"github.com/vektah/gqlparser/v2/lexer"
	"github.com/vektah/gqlparser/v2/parser"

	"github.com/sluice/sluice/internal/base/fault"
)

// The limits of a request.
const (
	// MaxRequestBytes bounds a request, its file aside.
	MaxRequestBytes = 32 << 20
	// MaxValues bounds the items and members in a request's JSON, each of which takes far more memory than its text.
	MaxValues = 1_000_000
	// MaxAnswerBytes bounds a response; see answer.
	MaxAnswerBytes = 32 << 20
	// MaxMessageBytes bounds a WebSocket message. It is lower, as the first one comes from a caller who is not yet known.
	MaxMessageBytes = 1 << 20
	// MaxDocumentBytes bounds the text of a document. Variables do not count.
	MaxDocumentBytes = 2 << 20
	// MaxTokens bounds the names, values and punctuation of a document.
	MaxTokens = 15_000
	// MaxNesting bounds brackets of all kinds within each other.
	MaxNesting = 128
	// MaxSelections bounds a document's fields and fragment uses, with each use expanded.
	MaxSelections = 1000
	// MaxRepeats bounds the selections of one field in one place, which validation compares in pairs.
	MaxRepeats = 50
	// MaxDepth bounds fields within fields. The usual introspection query has 15.
	MaxDepth = 20
	// MaxCost bounds an operation's estimated work; see cost.
	MaxCost = 1_000_000
)

var (
	requestTooLarge = refusal(http.StatusRequestEntityTooLarge, fault.CodeLimit, "a request has at most 32 MiB; send smaller batches, or import a file")
	tooManyValues   = refusal(http.StatusRequestEntityTooLarge, fault.CodeLimit, "a request has at most 1000000 JSON values; send smaller batches, or import a file")
)

// limits refuses an operation that is past one. A document's size is checked before
// it is validated, as some of the rules take far more than linear time.
type limits struct{}

func (limits) ExtensionName() string                   { return "Limits" }
func (limits) Validate(graphql.ExecutableSchema) error { return nil }

func (limits) MutateOperationParameters(_ context.Context, params *graphql.RawParams) *gqlerror.Error {
	if len(params.Query) > MaxDocumentBytes {
		return pastLimit("a document has at most 2 MiB; pass large input as variables")
	}
	source := &ast.Source{Input: params.Query}
	if err := checkTokens(source); err != nil {
		return err
	}
	document, _ := parser.ParseQuery(source)
	if document == nil {
		return nil // The executor reports it.
	}
	return checkShape(document)
}

func (limits) MutateOperationContext(_ context.Context, op *graphql.OperationContext) *gqlerror.Error {
	if estimate := cost(op.Operation.SelectionSet, op.Variables); estimate > MaxCost {
		return pastLimit("an operation costs at most %d, and this one costs %.0f; ask for smaller pages (first) or fewer fields", MaxCost, estimate)
	}
	return nil
}

func pastLimit(format string, args ...any) *gqlerror.Error {
	return coded(string(fault.CodeLimit), fmt.Sprintf(format, args...))
}

func checkTokens(source *ast.Source) *gqlerror.Error {
	tokens, nesting := lexer.New(source), 0
	for range MaxTokens + 1 {
		token, _ := tokens.ReadToken()
		switch token.Kind {
		case lexer.EOF, lexer.Invalid:
			return nil
		case lexer.BraceL, lexer.BracketL, lexer.ParenL:
			if nesting++; nesting > MaxNesting {
				return pastLimit("a document nests at most %d brackets", MaxNesting)
			}
		case lexer.BraceR, lexer.BracketR, lexer.ParenR:
			nesting--
		}
	}
	return pastLimit("a document has at most %d tokens; pass large input as variables", MaxTokens)
}

// shape walks a document that has not been validated.
type shape struct {
	document   *ast.QueryDocument
	selections int
	// open has each fragment that has been reached, and is true while the walk is inside it.
	open map[*ast.FragmentDefinition]bool
}

// place is a field of the response, or its root.
type place struct {
	depth, repeats int
	fields         map[string]*place
}

func (p *place) field(name string) *place {
	if p.fields == nil {
		p.fields = map[string]*place{}
	}
	if p.fields[name] == nil {
		p.fields[name] = &place{depth: p.depth + 1}
	}
	return p.fields[name]
}

func checkShape(document *ast.QueryDocument) *gqlerror.Error {
	s := shape{document: document, open: map[*ast.FragmentDefinition]bool{}}
	for _, operation := range document.Operations {
		if err := s.walk(operation.SelectionSet, &place{}); err != nil {
			return err
		}
	}
	for _, fragment := range document.Fragments {
		if _, reached := s.open[fragment]; !reached {
			if err := s.enter(fragment, &place{}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *shape) walk(selections ast.SelectionSet, at *place) (err *gqlerror.Error) {
	for _, selection := range selections {
		if s.selections++; s.selections > MaxSelections {
			return pastLimit("a document selects at most %d fields, with its fragments expanded; split it", MaxSelections)
		}
		switch selection := selection.(type) {
		case *ast.Field:
			field := at.field(selection.Alias)
			if field.repeats++; field.repeats > MaxRepeats {
				return pastLimit("a field is selected at most %d times in one place, and %s is selected more often", MaxRepeats, fault.Quote(selection.Alias))
			}
			if field.depth > MaxDepth {
				return pastLimit("fields nest at most %d deep, and %s lies deeper; ask for it in a second operation", MaxDepth, fault.Quote(selection.Name))
			}
			err = s.walk(selection.SelectionSet, field)
		case *ast.InlineFragment:
			err = s.walk(selection.SelectionSet, at)
		case *ast.FragmentSpread:
			err = s.enter(s.document.Fragments.ForName(selection.Name), at)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// enter leaves unknown fragments and cycles to validation.
func (s *shape) enter(fragment *ast.FragmentDefinition, at *place) *gqlerror.Error {
	if fragment == nil || s.open[fragment] {
		return nil
	}
	s.open[fragment] = true
	defer func() { s.open[fragment] = false }()
	return s.walk(fragment.SelectionSet, at)
}
