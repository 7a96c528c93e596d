package graph

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/99designs/gqlgen/graphql"

	"github.com/sluice/sluice/graph/model"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/records/field"
	"github.com/sluice/sluice/internal/records/record"
)

func (m mutation) WriteRecord(ctx context.Context, input model.RecordInput) (*model.RecordPayload, error) {
	outcomes, err := m.write(ctx, []model.RecordInput{input})
	if err != nil {
		for _, e := range fault.List(err) {
			e.Path = e.Path[min(1, len(e.Path)):] // There is no list to index.
		}
		refused, err := inputRefusals(err)
		return &model.RecordPayload{UserErrors: refused}, err
	}
	payload := &model.RecordPayload{Changed: outcomes[0] != record.Unchanged}
	if graphql.FieldRequested(ctx, "record") {
		payload.Record, err = query(m).Record(ctx, input.Code)
	}
	return payload, err
}

func (m mutation) WriteRecords(ctx context.Context, input []model.RecordInput) (*model.RecordsPayload, error) {
	outcomes, err := m.write(ctx, input)
	refused, err := inputRefusals(err)
	return recordsPayload(outcomes, refused), err
}

func (m mutation) DeleteRecord(ctx context.Context, id string) (*model.RecordsPayload, error) {
	payload, err := m.DeleteRecords(ctx, []string{id})
	for i := range payload.UserErrors {
		payload.UserErrors[i].Field = []string{"id"}
	}
	return payload, err
}

func (m mutation) DeleteRecords(ctx context.Context, ids []string) (*model.RecordsPayload, error) {
	outcomes, err := m.s.Records.Delete(ctx, ids)
	refused, err := refusals(fault.At(err, "ids"))
	return recordsPayload(outcomes, refused), err
}

func recordsPayload(outcomes []record.Outcome, refused []model.UserError) *model.RecordsPayload {
	counts := map[record.Outcome]int64{}
	for _, outcome := range outcomes {
		counts[outcome]++
	}
	return &model.RecordsPayload{
		Created: counts[record.Created], Updated: counts[record.Updated], Unchanged: counts[record.Unchanged], Deleted: counts[record.Deleted],
		UserErrors: refused,
	}
}

func (m mutation) write(ctx context.Context, inputs []model.RecordInput) ([]record.Outcome, error) {
	if err := record.CheckBatch(len(inputs)); err != nil {
		return nil, err
	}
	writes := make([]record.Write, len(inputs))
	var faults []error
	for i, input := range inputs {
		code, err := field.ParseCode(input.Code)
		faults = append(faults, fault.At(err, i, "code"))
		writes[i] = record.Write{
			Code: code, Replace: input.Replace,
			Name: textPatch(input.Name), DisplayName: textPatch(input.DisplayName), Description: textPatch(input.Description),
			Codes: listPatch(input.Codes), Tags: listPatch(input.Tags), Aliases: listPatch(input.Aliases),
			Properties:     properties("", input.Properties),
			ClearEdgeTypes: input.ClearEdgeTypes, RemoveEdges: mapSlice(input.RemoveEdges, edge), Edges: mapSlice(input.Edges, edge),
		}
	}
	if err := errors.Join(faults...); err != nil {
		return nil, err
	}
	return m.s.Records.Write(ctx, writes)
}

func textPatch(given graphql.Omittable[*string]) *value.Value {
	if !given.IsSet() {
		return nil
	}
	return &value.Value{Text: orZero(given.Value()), Present: given.Value() != nil}
}

func listPatch(given graphql.Omittable[[]string]) []string {
	if !given.IsSet() {
		return nil
	}
	return append([]string{}, given.Value()...)
}

// properties also takes keys nested under their vocabulary, as a name in GraphQL cannot have a dot.
func properties(prefix string, given map[string]any) []record.Property {
	var list []record.Property
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if keys, isObject := given[name].(map[string]any); isObject && prefix == "" && !strings.Contains(name, ".") {
			list = append(list, properties(name+".", keys)...)
		} else {
			list = append(list, record.Property{Key: prefix + name, Input: value.FromJSON(given[name])})
		}
	}
	return list
}

func edge(input model.EdgeInput) record.Edge {
	return record.Edge{Type: input.Type, To: field.Code(input.To), Properties: byName(input.Properties)}
}

func byName(pairs []model.PairInput) map[string]string {
	texts := make(map[string]string, len(pairs))
	for _, pair := range pairs {
		texts[pair.Name] = pair.Value
	}
	return texts
}
