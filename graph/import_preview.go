package graph

import (
	"context"

	"github.com/99designs/gqlgen/graphql"

	"github.com/sluice/sluice/graph/model"
	"github.com/sluice/sluice/internal/records/importer"
)

func (m mutation) PreviewImport(ctx context.Context, file graphql.Upload, input *model.PreviewImportInput) (*model.ImportPreviewPayload, error) {
	in := orZero(input)
	preview, err := m.s.Records.PreviewImport(ctx, file.Filename, file.File, importer.Options{
		Format: orZero(in.Format), Delimiter: orZero(in.Delimiter), Encoding: orZero(in.Encoding), Sheet: orZero(in.Sheet), HeaderRow: orZero(in.HeaderRow),
		Quotes: orZero(in.Quotes),
	})
	refused, err := inputRefusals(err)
	return &model.ImportPreviewPayload{Columns: orZero(preview).Columns, Rows: orZero(preview).Rows, UserErrors: refused}, err
}
