package importer

import (
	"bufio"
	"context"
	"errors"
	"io"
	"strings"

	"github.com/google/uuid"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/export/filter"
	"github.com/sluice/sluice/internal/records/field"
	"github.com/sluice/sluice/internal/records/record"
)

// maxAbsentPercent of a vocabulary's records may be missing from a snapshot without Force.
const maxAbsentPercent = 10

// absentees are the records that a snapshot lacks. They are fixed before
// anything is stored, so a record that somebody creates meanwhile stays.
type absentees struct {
	// codes has each origin code followed by a NUL.
	codes *spool
	count int64
}

// findAbsentees fills a, and refuses a file that lacks too many records.
func (j *job) findAbsentees(ctx context.Context, found *findings, a *absentees) error {
	if found.keyUnknownAt.line > 0 {
		j.note("The snapshot removes nothing, as the bad row on %s could be any record's.", found.keyUnknownAt)
		return nil
	}
	var members int64
	out := bufio.NewWriter(a.codes)
	err := j.eachMember(ctx, func(code field.Code) {
		members++
		if found.good.count(code)+found.skipped.count(code) == 0 {
			a.count++
			_, _ = out.WriteString(string(code) + "\x00") // Flush returns the error.
		}
	})
	if err := errors.Join(err, out.Flush()); err != nil {
		return err
	}
	if 100*a.count > maxAbsentPercent*members && !j.Force {
		return fault.Conflict("nothing was stored, as the file lacks %d of the %d %s records that have %s values, which is more than %d%%; if it is complete, pass --force",
			a.count, members, j.EntityType, j.Vocabulary, maxAbsentPercent)
	}
	if a.count > 0 {
		j.note("The file lacks %d of the %d records that have %s values. They lose those values, and are deleted if none remain.", a.count, members, j.Vocabulary)
	}
	return nil
}

// eachMember visits the records of the import's type and origin that have a value of its vocabulary.
func (j *job) eachMember(ctx context.Context, visit func(field.Code)) error {
	ofOrigin, err := filter.Compile(&filter.Node{All: []filter.Node{{
		Field: field.OriginEntityCode, Op: filter.BeginsWith, Value: filter.Operands{j.EntityType + "#" + j.Origin + ":"}, CaseSensitive: true,
	}}}, j.catalog.Lookup)
	if err != nil {
		return err
	}
	// Imported records have the key column's value, so few need to be read whole.
	code, _ := j.catalog.Find(field.OriginEntityCode)
	keyColumn, _ := j.catalog.Find(j.keyName(strings.TrimSpace(j.Key[0])))
	selection := record.Selection{Filter: ofOrigin, Fields: []field.Field{code, keyColumn}}
	at, err := j.store.Head(ctx)
	for after := int64(0); err == nil && after < at; {
		var page record.Page
		page, err = j.store.Snapshot(ctx, selection, at, after, batchRows)
		if err == nil {
			after, err = page.Next, j.visitMembers(ctx, page.Entries, visit)
		}
	}
	return err
}

func (j *job) visitMembers(ctx context.Context, entries []record.Entry, visit func(field.Code)) error {
	var unsure []uuid.UUID
	for _, e := range entries {
		if code := field.Code(e.Values[0].Text); e.Values[1].Present {
			visit(code)
		} else {
			unsure = append(unsure, code.ID())
		}
	}
	if len(unsure) == 0 {
		return nil
	}
	return j.store.Visit(ctx, unsure, func(r *record.Record) {
		for name := range r.Properties {
			if strings.EqualFold(field.Field{Name: name}.Vocabulary(), j.Vocabulary) {
				visit(r.Code)
				break
			}
		}
	})
}

// clearAbsentees takes the vocabulary's values from the records, and the edges that the import makes.
func (j *job) clearAbsentees(ctx context.Context, a *absentees) error {
	clearing := record.Write{ClearVocabulary: j.Vocabulary, DeleteIfEmpty: true}
	for _, r := range j.named {
		for _, edge := range r.edges {
			clearing.ClearEdgeTypes = append(clearing.ClearEdgeTypes, edge.Type)
		}
	}
	if _, err := a.codes.Seek(0, io.SeekStart); err != nil {
		return err
	}
	codes := bufio.NewReader(a.codes)
	for left := a.count; left > 0; left -= batchRows {
		writes := make([]record.Write, min(left, batchRows))
		for i := range writes {
			code, err := codes.ReadString(0)
			if err != nil {
				return err
			}
			clearing.Code = field.Code(strings.TrimSuffix(code, "\x00"))
			writes[i] = clearing
		}
		prepared, err := j.store.Prepare(ctx, writes)
		if err != nil {
			return err
		}
		outcomes, err := j.store.Commit(ctx, prepared)
		if err != nil {
			return err
		}
		j.tally(outcomes)
	}
	return nil
}
