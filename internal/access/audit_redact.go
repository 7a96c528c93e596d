package access

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog"
)

// RedactAudit takes an erased record's values out of the audited definitions of streams, terms and pipelines.
func RedactAudit(ctx context.Context, tx pgx.Tx, values []string) error {
	literal := func(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }
	batch := &pgx.Batch{}
	for _, column := range []string{"before", "after"} {
		if err := catalog.Redact(ctx, tx, database.Column{Table: "audit", Name: column, Where: "kind in ('stream', 'term')"}, values); err != nil {
			return err
		}
		for _, text := range values {
			batch.Queue(fmt.Sprintf(`update audit set %[1]s = jsonb_set(%[1]s, '{sql}', to_jsonb(replace(%[1]s ->> 'sql', $1, $2)))
				where kind = 'pipeline' and strpos(%[1]s ->> 'sql', $1) > 0`, column), literal(text), literal(catalog.Erased))
		}
	}
	return fault.Wrap(tx.SendBatch(ctx, batch).Close(), "redact the audited statements")
}
