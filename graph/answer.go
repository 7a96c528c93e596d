package graph

import (
	"context"
	"reflect"
	"sync/atomic"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"
)

// fieldBytes is what a field or an item counts for, beside its name and its text.
const fieldBytes = 16

// answer adds up a response as it is made. Cost cannot foresee its size: a value
// may have a mebibyte, and a list without pages thousands of items.
type answer struct {
	bytes atomic.Int64
	stop  context.CancelFunc
}

type answerKey struct{}

// boundAnswers puts a refusal in the place of a response that is too large.
func boundAnswers(ctx context.Context, next graphql.ResponseHandler) *graphql.Response {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	a := &answer{stop: stop}
	response := next(context.WithValue(ctx, answerKey{}, a))
	if a.bytes.Load() <= MaxAnswerBytes {
		return response
	}
	refusal := pastLimit("an answer has at most %d MiB; ask for smaller pages (first) or fewer fields", MaxAnswerBytes>>20)
	if graphql.GetOperationContext(ctx).Operation.Operation == ast.Mutation {
		refusal.Message += ". What the mutation has changed stays changed"
	}
	return &graphql.Response{Errors: gqlerror.List{refusal}}
}

// measureFields empties every text and list once the answer is too large, which ends the work on it.
func measureFields(ctx context.Context, next graphql.Resolver) (any, error) {
	result, err := next(ctx)
	a, _ := ctx.Value(answerKey{}).(*answer)
	if a == nil || result == nil {
		return result, err
	}
	v := reflect.ValueOf(result)
	size := textBytes(v)
	if v.Kind() == reflect.Slice && v.Len() > 0 {
		size += v.Len() * (fieldBytes + nameBytes(graphql.GetFieldContext(ctx).Field.Selections))
	}
	if size == 0 || a.bytes.Add(int64(size)) <= MaxAnswerBytes {
		return result, err
	}
	a.stop()
	switch v.Kind() {
	case reflect.Slice:
		return v.Slice(0, 0).Interface(), err
	case reflect.Pointer:
		return reflect.New(v.Type().Elem()).Interface(), err
	}
	return reflect.Zero(v.Type()).Interface(), err
}

// nameBytes is the size of an item's fields without their texts, and without the items of its own lists.
func nameBytes(selections ast.SelectionSet) (size int) {
	for _, selection := range selections {
		switch s := selection.(type) {
		case *ast.Field:
			size += fieldBytes + len(s.Alias)
			if s.Definition.Type.Elem == nil {
				size += nameBytes(s.SelectionSet)
			}
		case *ast.InlineFragment:
			size += nameBytes(s.SelectionSet)
		case *ast.FragmentSpread:
			size += nameBytes(s.Definition.SelectionSet)
		}
	}
	return size
}

// textBytes is the size in JSON of a text or a list of texts, and 0 for anything else.
func textBytes(v reflect.Value) (size int) {
	v = reflect.Indirect(v)
	switch v.Kind() {
	case reflect.String:
		text := v.String()
		for i := range len(text) {
			if c := text[i]; c < ' ' && c != '\n' || c == '<' || c == '>' || c == '&' {
				size += len(`\u0000`) - 1
			}
		}
		return size + len(text)
	case reflect.Slice:
		for i := range v.Len() {
			size += textBytes(v.Index(i))
		}
	}
	return size
}
