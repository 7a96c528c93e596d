package importer

import (
	"context"
	"fmt"
	"slices"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/records/record"
)

// checkErased refuses the row of an erased record, and says in any other's problems whose they are.
func (m *mapper) checkErased(out *mapped) {
	if out.write.Code == "" || len(m.erased)+len(out.problems) == 0 {
		return
	}
	id := out.write.Code.ID()
	if m.erased[id] {
		out.problems = nil // They may quote its values.
		out.refuse("", record.Barred(id).Error())
	}
	for i := range out.problems {
		out.problems[i].RecordID = id.String()
	}
}

// withholdErased takes the messages from the problems of erased records.
func withholdErased(problems []Problem, erased map[uuid.UUID]bool) {
	for i, problem := range problems {
		if id, err := uuid.Parse(problem.RecordID); err == nil && erased[id] {
			problems[i].Message = record.Barred(id).Error()
		}
	}
}

// Forget takes a record out of the imports' reports: its rows' problems whole, and from all else what redact does.
func Forget(ctx context.Context, tx pgx.Tx, id uuid.UUID, redact func(string) string) error {
	rows, err := tx.Query(ctx, "select id, file_name, error, notices, problems from record_import")
	if err != nil {
		return fmt.Errorf("list the imports: %w", err)
	}
	batch := &pgx.Batch{}
	var stored Import
	_, err = pgx.ForEachRow(rows, []any{&stored.ID, &stored.FileName, &stored.Error, &stored.Notices, &stored.Problems}, func() error {
		fileName, failure, notices, problems := redact(stored.FileName), redact(stored.Error), slices.Clone(stored.Notices), slices.Clone(stored.Problems)
		for i := range notices {
			notices[i] = redact(notices[i])
		}
		for i := range problems {
			problems[i].Message = redact(problems[i].Message)
		}
		withholdErased(problems, map[uuid.UUID]bool{id: true})
		if fileName != stored.FileName || failure != stored.Error || !slices.Equal(notices, stored.Notices) || !slices.Equal(problems, stored.Problems) {
			batch.Queue("update record_import set (file_name, error, notices, problems) = ($2, $3, $4, $5) where id = $1", stored.ID, fileName, failure, notices, problems)
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("redact the imports: %w", err)
	}
	return tx.SendBatch(ctx, batch).Close()
}
