package stream

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/page"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/connector/target"
)

// Where says which streams to list. All that is set must hold.
type Where struct {
	// Search is a text in the name or the description, in any letter case.
	Search   string
	Statuses []Status
	Types    []Type
	// Target, Folder and Owner are ids or names.
	Target, Folder, Owner string
}

// Sort is an order of streams.
type Sort string

// sortKeys are the SQL texts that each order goes by.
var sortKeys = map[Sort]string{
	"NAME":       "lower(s.name collate \"und-x-icu\")",
	"STATUS":     "s.status",
	"CREATED_AT": "to_char(s.created_at, 'YYYYMMDDHH24MISSUS')",
	"UPDATED_AT": "to_char(s.updated_at, 'YYYYMMDDHH24MISSUS')",
}

// Listing asks for a page of streams.
type Listing struct {
	Where      Where
	Sort       Sort
	Descending bool
	// Root lists folders, and then only the streams that have none.
	Root bool
	page.Request
}

// Row is a row of a list: a folder or a stream.
type Row struct {
	Folder *Folder
	Stream *Stream
	cursor listCursor
}

// listCursor is a row's position in the list. The zero cursor is before the first row.
type listCursor struct {
	PastFolders bool
	Key, ID     string
}

func contains(column, placeholder string) string {
	return fmt.Sprintf(`strpos(lower(%s collate "und-x-icu"), lower(%s collate "und-x-icu")) > 0`, column, placeholder)
}

// streams is the SQL for "s is a stream that is asked for".
func (w Where) streams(args *database.Args) string {
	conditions := []string{"true"}
	if w.Search != "" {
		conditions = append(conditions, contains("(s.name || E'\\n' || s.description)", args.Bind(w.Search)+"::text"))
	}
	if len(w.Statuses) > 0 {
		conditions = append(conditions, "s.status = any("+args.Bind(w.Statuses)+")")
	}
	if len(w.Types) > 0 {
		conditions = append(conditions, "s.type = any("+args.Bind(w.Types)+")")
	}
	if w.Target != "" {
		conditions = append(conditions, "s.target_id = "+target.Table.Reference(args.Bind(w.Target)))
	}
	if w.Folder != "" {
		conditions = append(conditions, "s.folder_id = "+FolderTable.Reference(args.Bind(w.Folder)))
	}
	if w.Owner != "" {
		conditions = append(conditions, "s.id in (select resource_id from owner where kind = 'stream' and user_id = "+access.UserTable.Reference(args.Bind(w.Owner))+")")
	}
	return strings.Join(conditions, " and ")
}

// folders is the SQL for "f is a folder of the root list".
func (w Where) folders(args *database.Args) string {
	holds := "exists (select from stream s where s.folder_id = f.id and " + w.streams(args) + ")"
	if len(w.Statuses)+len(w.Types) > 0 || w.Target+w.Folder+w.Owner != "" {
		return holds
	}
	return "(" + holds + " or " + contains("f.name", args.Bind(w.Search)+"::text") + ")"
}

func (l Listing) streams(args *database.Args) string {
	if l.Root {
		return "s.folder_id is null and " + l.Where.streams(args)
	}
	return l.Where.streams(args)
}

func (l Listing) check(ctx context.Context, q database.Querier, after *listCursor) error {
	if err := errors.Join(access.MayReadStreams(ctx), l.Read(after)); err != nil {
		return err
	}
	if err := value.CheckText(l.Where.Search + l.Where.Target + l.Where.Folder + l.Where.Owner + after.Key + after.ID); err != nil {
		return fault.At(fault.Invalid("the text %v", err), "where")
	}
	for table, reference := range map[catalog.Table]string{target.Table: l.Where.Target, FolderTable: l.Where.Folder} {
		if reference == "" {
			continue
		}
		if _, err := table.Find(ctx, q, reference); err != nil {
			return fault.At(err, "where", table)
		}
	}
	return nil
}

// List returns a page of streams or of the root list.
func (s *Service) List(ctx context.Context, l Listing) (page.Page[Row], error) {
	var after listCursor
	var rows []Row
	err := l.check(ctx, s.pool, &after)
	if err == nil && l.Root && !after.PastFolders {
		rows, err = s.listFolders(ctx, l, after)
		after = listCursor{}
	}
	if err != nil {
		return page.Page[Row]{}, err
	}
	var args database.Args
	key, direction, beyond := sortKeys[l.Sort], "asc", ">"
	if l.Descending {
		direction, beyond = "desc", "<"
	}
	condition := l.streams(&args)
	if after.ID != "" {
		condition += fmt.Sprintf(" and (%s, s.id) %s (%s, %s)", key, beyond, args.Bind(after.Key), args.Bind(after.ID))
	}
	sql := fmt.Sprintf("select %s, %s from stream s where %s order by %[2]s %[4]s, s.id %[4]s limit %d",
		streamColumns, key, condition, direction, l.First+1-len(rows))
	streams, err := database.Collect(ctx, s.pool, func(row pgx.CollectableRow) (Row, error) {
		keyed, err := pgx.RowToAddrOfStructByPos[struct {
			Stream
			Key string
		}](row)
		if err != nil {
			return Row{}, err
		}
		return Row{Stream: &keyed.Stream, cursor: listCursor{PastFolders: true, Key: keyed.Key, ID: keyed.ID}}, nil
	}, sql, args...)
	return page.Of(l.Request, append(rows, streams...), func(r Row) any { return r.cursor }), fault.Wrap(err, "list the streams")
}

func (s *Service) listFolders(ctx context.Context, l Listing, after listCursor) ([]Row, error) {
	var args database.Args
	condition := fmt.Sprintf("%s and (lower(name), id) > (lower(%s), %s) order by lower(name), id limit %d",
		l.Where.folders(&args), args.Bind(after.Key), args.Bind(after.ID), l.First+1)
	folders, err := queryFolders(ctx, s.pool, condition, args...)
	rows := make([]Row, len(folders))
	for i, f := range folders {
		rows[i] = Row{Folder: f, cursor: listCursor{Key: f.Name, ID: f.ID}}
	}
	return rows, err
}

// Count returns how many rows a listing has on all pages.
func (s *Service) Count(ctx context.Context, l Listing) (count int64, err error) {
	if err := l.check(ctx, s.pool, &listCursor{}); err != nil {
		return 0, err
	}
	var args database.Args
	sql := "select (select count(*) from stream s where " + l.streams(&args) + ")"
	if l.Root {
		sql += " + (select count(*) from folder f where " + l.Where.folders(&args) + ")"
	}
	err = s.pool.QueryRow(ctx, sql, args...).Scan(&count)
	return count, fault.Wrap(err, "count the streams")
}

// All returns every stream, by name.
func (s *Service) All(ctx context.Context) ([]*Stream, error) {
	return s.Matching(ctx, "true")
}

// ByTarget returns the streams that send to each of the targets, by name.
func (s *Service) ByTarget(ctx context.Context, targetIDs []string) (map[string][]*Stream, error) {
	streams, err := s.Matching(ctx, "target_id = any($1)", targetIDs)
	byTarget := map[string][]*Stream{}
	for _, st := range streams {
		byTarget[st.TargetID()] = append(byTarget[st.TargetID()], st)
	}
	return byTarget, err
}

// Matching is Query for a caller who may read streams, in the order of their names.
func (s *Service) Matching(ctx context.Context, condition string, args ...any) ([]*Stream, error) {
	if err := access.MayReadStreams(ctx); err != nil {
		return nil, err
	}
	return Query(ctx, s.pool, condition+" order by name", args...)
}
