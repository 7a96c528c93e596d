package graph

import (
	"context"

	"github.com/sluice/sluice/graph/model"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/catalog/manifest"
)

func (m mutation) RestoreStream(ctx context.Context, id string, version int, expectedVersion *int, confirm bool) (*model.StreamPayload, error) {
	return streamPayload(m.s.Streams.Restore(catalog.Confirm(ctx, confirm), id, version, expectedVersion))
}

func (f streamFields) Definitions(ctx context.Context, st *model.Stream, first int, after *string) (*model.StreamDefinitionConnection, error) {
	history, err := f.s.Streams.History(ctx, st.Stream, pageOf(first, after))
	if err != nil {
		return nil, err
	}
	connection := &model.StreamDefinitionConnection{PageInfo: history.PageInfo}
	for _, saved := range history.Nodes {
		yaml, err := manifest.PrintStream(&saved.Stream)
		if err != nil {
			return nil, err
		}
		connection.Nodes = append(connection.Nodes, model.StreamDefinition{Version: saved.Version, SavedAt: saved.SavedAt, UserName: saved.UserName, Yaml: yaml})
	}
	return connection, nil
}

func (f streamFields) DefinitionDiff(ctx context.Context, st *model.Stream, from int, to *int) (string, error) {
	if to == nil {
		to = &st.Version
	}
	return f.s.Explainer.Diff(ctx, st.Stream, from, *to)
}
