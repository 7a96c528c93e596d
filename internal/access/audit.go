package access

import (
	"context"
	"math"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/page"
	"github.com/sluice/sluice/internal/base/value"
)

// Entry is one change in the audit log. It has the names that the user and the resource had at the time.
type Entry struct {
	ID int64
	At time.Time
	// UserID is nil for what Sluice did by itself.
	UserID                   *string
	UserName                 string
	Kind                     Kind
	ResourceID, ResourceName string
	Action                   string
	// Before and After are nil where there is nothing to show, and for a caller who cannot read things of this kind.
	Before, After map[string]any
}

// AuditFilter says which entries to list. All that is set must hold.
type AuditFilter struct {
	Kind Kind
	// Resource is an id, or any name that the thing has had. User is an id or name.
	Resource, User string
	// From is inclusive and To exclusive.
	From, To *time.Time
}

// AuditLog returns a page of the whole log, newest first.
func (s *Service) AuditLog(ctx context.Context, f AuditFilter, request page.Request) (page.Page[*Entry], error) {
	if err := mayInspect(ctx); err != nil {
		return page.Page[*Entry]{}, err
	}
	if err := value.CheckText(f.Resource + f.User); err != nil {
		return page.Page[*Entry]{}, fault.At(fault.Invalid("the text %v", err), "where")
	}
	var args database.Args
	conditions := []string{"true"}
	if f.Kind != "" {
		conditions = append(conditions, "kind = "+args.Bind(f.Kind))
	}
	if f.Resource != "" {
		conditions = append(conditions, "(kind, resource_id) in (select kind, resource_id from audit where "+args.Bind(f.Resource)+" in (resource_id, resource_name))")
	}
	if f.User != "" {
		conditions = append(conditions, "user_id = "+UserTable.Reference(args.Bind(f.User)))
	}
	if f.From != nil {
		conditions = append(conditions, "at >= "+args.Bind(f.From))
	}
	if f.To != nil {
		conditions = append(conditions, "at < "+args.Bind(f.To))
	}
	return s.entries(ctx, request, strings.Join(conditions, " and "), args)
}

// AuditLogOf returns a page of one thing's entries, newest first, to a caller who can read it.
func (s *Service) AuditLogOf(ctx context.Context, r Resource, request page.Request) (page.Page[*Entry], error) {
	if err := Require(ctx, r.Kind.claim(), Informed); err != nil {
		return page.Page[*Entry]{}, err
	}
	return s.entries(ctx, request, "kind = $1 and resource_id = $2", database.Args{r.Kind, r.ID})
}

func (s *Service) entries(ctx context.Context, request page.Request, condition string, args database.Args) (page.Page[*Entry], error) {
	before := int64(math.MaxInt64)
	if err := request.Read(&before); err != nil {
		return page.Page[*Entry]{}, err
	}
	condition += " and id < " + args.Bind(before) + " order by id desc limit " + args.Bind(request.First+1)
	entries, err := database.Collect(ctx, s.pool, pgx.RowToAddrOfStructByPos[Entry],
		"select id, at, user_id, user_name, kind, resource_id, resource_name, action, before, after from audit where "+condition, args...)
	if err != nil {
		return page.Page[*Entry]{}, fault.Wrap(err, "read the audit log")
	}
	for _, e := range entries {
		if From(ctx).Levels[e.Kind.claim()] < Informed {
			e.Before, e.After = nil, nil
		}
	}
	return page.Of(request, entries, func(e *Entry) any { return e.ID }), nil
}
