package erase

import (
	"context"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/catalog/stream"
	"github.com/sluice/sluice/internal/delivery"
	"github.com/sluice/sluice/internal/export/exportstream"
	"github.com/sluice/sluice/internal/records/record"
)

// These relations have the texts that users have typed. presentTexts has those in the definitions that are in use,
// with each definition's name and kind. allTexts has those in every saved version.
const (
	literals     = `regexp_matches(sql, '''((?:[^'']|'''')*)''', 'g') literal`
	literalText  = `replace(literal[1], '''''', '''')`
	presentTexts = `(select s.name, 'stream' as kind, typed #>> '{}' as text from stream s join reader r using (id),
			unnest(array[s.definition, r.next_definition, case when r.position is not null then r.definition end]) used (definition),
			jsonb_path_query(used.definition, '` + catalog.TypedTexts + `') typed
		union all select name, 'term', typed #>> '{}' from term, jsonb_path_query(filter, '` + catalog.TypedTexts + `') typed
		union all select name, 'pipeline', ` + literalText + ` from pipeline, ` + literals + `) present`
	allTexts = `(select typed #>> '{}' as text from (
			select definition from stream_definition union all select unnest(array[before, after]) from audit where kind in ('stream', 'term')
		) past, jsonb_path_query(definition, '` + catalog.TypedTexts + `') typed
		union select ` + literalText + ` from audit, unnest(array[before ->> 'sql', after ->> 'sql']) sql, ` + literals + ` where kind = 'pipeline') typed`
)

// hashOfText stands for a value in erasure.named, which must not keep the value itself.
const hashOfText = "sha256(convert_to(e.record_id::text || text, 'UTF8'))"

// redactDefinitions takes the values that only this record has out of the earlier definitions of streams, terms and pipelines.
// It returns those whose present definition still has one, and all such values.
func redactDefinitions(ctx context.Context, tx pgx.Tx, traces *record.Traces) (naming []storedCopy, own []string, err error) {
	own, err = namedValues(ctx, tx, traces)
	if err != nil || len(own) == 0 {
		return nil, nil, err
	}
	if err := redactPast(ctx, tx, own); err != nil {
		return nil, nil, err
	}
	naming, err = database.Collect(ctx, tx, func(row pgx.CollectableRow) (storedCopy, error) {
		c := storedCopy{Defines: true}
		err := row.Scan(&c.Through, &c.Place)
		return c, err
	}, "select distinct name, 'the ' || kind || '''s definition' from "+presentTexts+" where text = any($1) order by 1, 2", own)
	return naming, own, fault.Wrap(err, "find the definitions that name a value")
}

// redactEdited redacts the earlier definitions again once a user has edited an erased value out of the present ones.
// That edit has put the value into the history and the audit log once more.
func (s *Service) redactEdited(ctx context.Context) error {
	ids, err := database.Collect(ctx, s.pool, pgx.RowTo[int64], `select id from erasure e
		where case when named is not null then not exists (select from `+presentTexts+` where `+hashOfText+` = any(named)) end`)
	err = fault.Wrap(err, "find edited definitions")
	for _, id := range ids {
		err = errors.Join(err, s.catalog.Change(ctx, func(tx *catalog.Tx) error {
			own, err := database.Collect(ctx, tx, pgx.RowTo[string], "select text from erasure e, "+allTexts+" where e.id = $1 and "+hashOfText+" = any(named)", id)
			if err != nil {
				return fault.Wrap(err, "redact edited definitions")
			}
			if _, err := tx.Exec(ctx, "update erasure set named = null where id = $1", id); err != nil {
				return fault.Wrap(err, "redact edited definitions")
			}
			return redactPast(ctx, tx, own)
		}))
	}
	return err
}

// redactPast has each package that stores earlier definitions take the values out of them.
func redactPast(ctx context.Context, tx pgx.Tx, values []string) error {
	for _, redact := range []func(context.Context, pgx.Tx, []string) error{
		stream.RedactHistory, access.RedactAudit, exportstream.RedactCopies, delivery.RedactDefinitions,
	} {
		if err := redact(ctx, tx, values); err != nil {
			return err
		}
	}
	return nil
}

// namedValues returns the record's values that users have typed into definitions. It leaves out those that other records have too,
// since a country in a filter identifies nobody. Like a rule, it ignores letter case and the slash that a code starts with.
func namedValues(ctx context.Context, tx pgx.Tx, traces *record.Traces) ([]string, error) {
	typed, err := database.Collect(ctx, tx, pgx.RowTo[string], "select text from "+allTexts)
	if err != nil {
		return nil, fault.Wrap(err, "read the values in definitions")
	}
	fold := func(text string) string { return strings.ToLower(strings.TrimPrefix(text, "/")) }
	stored := map[string]string{}
	for text := range traces.Texts {
		if utf8.RuneCountInString(text) >= record.TellingLength {
			stored[fold(text)] = text
		}
	}
	typed = slices.DeleteFunc(typed, func(text string) bool { return stored[fold(text)] == "" })
	candidates := make([]string, len(typed))
	for i, text := range typed {
		candidates[i] = stored[fold(text)]
	}
	shared, err := traces.Shared(ctx, tx, candidates)
	return slices.DeleteFunc(typed, func(text string) bool { return slices.Contains(shared, stored[fold(text)]) }), err
}
