package graph

import (
	"context"
	"slices"
	"strconv"

	"github.com/sluice/sluice/graph/generated"
	"github.com/sluice/sluice/graph/loader"
	"github.com/sluice/sluice/graph/model"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/export/filter"
	"github.com/sluice/sluice/internal/records/field"
	"github.com/sluice/sluice/internal/records/vocabulary"
)

type fieldFields struct{ s *Services }

func (r root) Field() generated.FieldResolver { return fieldFields(r) }

func (q query) Vocabularies(ctx context.Context) ([]model.Vocabulary, error) {
	vocabularies, err := q.s.Vocabularies.List(ctx)
	var all []vocabulary.Field
	for _, v := range vocabularies {
		all = append(all, v.Keys...)
	}
	keys := model.Fields(all)
	return mapSlice(vocabularies, func(v *vocabulary.Vocabulary) model.Vocabulary {
		own := keys[:len(v.Keys)]
		keys = keys[len(v.Keys):]
		return model.Vocabulary{Name: v.Name, Keys: own}
	}), err
}

func (q query) Fields(ctx context.Context, search *string, first int) ([]model.RecordField, error) {
	fields, err := q.s.Vocabularies.Search(ctx, orZero(search), first)
	return model.Fields(fields), err
}

func (q query) RelatedFields(ctx context.Context) ([]model.RecordField, error) {
	fields, err := q.s.Vocabularies.Related(ctx)
	return model.Fields(fields), err
}

func (fieldFields) Operators(_ context.Context, f *model.RecordField) ([]filter.Op, error) {
	return filter.OpsFor(f.Field.Field), nil
}

func (r fieldFields) Streams(ctx context.Context, f *model.RecordField) ([]model.Stream, error) {
	byField, err := loader.ByKey(ctx, f.Peers, "streams", func(f vocabulary.Field) string { return f.Name }, asPeers(r.s.Exports.ByField))
	return byField[f.Name], err
}

func (m mutation) DeclareKeys(ctx context.Context, input []model.KeyInput, decimalSeparator *string, dateFormats, nulls []string, dryRun, confirm bool) (*model.KeysPayload, error) {
	how, err := vocabulary.ParseConversion(orZero(decimalSeparator), dateFormats, nulls)
	if err != nil {
		refused, err := refusals(err)
		return &model.KeysPayload{UserErrors: refused}, err
	}
	keys := mapSlice(input, func(key model.KeyInput) field.Field { return field.Field{Name: key.Name, Type: key.Type} })
	declared, err := m.s.Vocabularies.Declare(catalog.Confirm(ctx, confirm), keys, how, dryRun)
	if err != nil {
		for _, e := range fault.List(err) {
			if len(e.Path) > 0 {
				e.Path = []string{strconv.Itoa(slices.IndexFunc(keys, func(key field.Field) bool { return key.Name == e.Path[0] }))}
			}
		}
		refused, err := inputRefusals(err)
		return &model.KeysPayload{MisfitCount: declared.Misfits, Notices: declared.Notices, UserErrors: refused}, err
	}
	added, err := m.s.Vocabularies.Label(ctx, declared.Added)
	if err != nil {
		return nil, err
	}
	retyped, err := m.s.Vocabularies.Label(ctx, declared.Retyped)
	return &model.KeysPayload{Added: model.Fields(added), Retyped: model.Fields(retyped), Notices: declared.Notices}, err
}
