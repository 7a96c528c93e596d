// Package database opens Sluice's own PostgreSQL database.
package database

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sluice/sluice/migrations"
)

const (
	defaultPoolSize = 16
	// SessionPrefix and the server's id make the application_name of its sessions.
	SessionPrefix = "sluice "
)

var sessionSettings = map[string]string{
	"search_path": migrations.Schema,
	"timezone":    "UTC",
	// A frozen server must not keep the log's counter, or any other lock. If there are others, they end its sessions sooner.
	"idle_in_transaction_session_timeout": "10s",
	// A plan cached while a table was empty scans it whole after an import.
	"plan_cache_mode": "force_custom_plan",
	// Without fresh statistics, the planner takes a page of a log for a handful of rows. It would then fetch and
	// sort the whole rest of the log for each page. These two leave it the index, which it can stop reading.
	// A query that has no index to use still gets its scan.
	"enable_seqscan":    "off",
	"enable_bitmapscan": "off",
	// Compiling a page's query takes longer than running it.
	"jit": "off",
}

// Querier is a pool or a transaction.
type Querier interface {
	Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error)
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
	SendBatch(ctx context.Context, batch *pgx.Batch) pgx.BatchResults
}

// Open connects to the database and migrates it.
func Open(ctx context.Context, url string) (*pgxpool.Pool, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, fmt.Errorf("read the database URL: %w", err)
	}
	if !strings.Contains(url, "pool_max_conns") {
		config.MaxConns = defaultPoolSize
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = 10 * time.Second
	}
	maps.Copy(config.ConnConfig.RuntimeParams, sessionSettings)
	config.ConnConfig.RuntimeParams["application_name"] = SessionPrefix + uuid.NewString()
	config.ConnConfig.Tracer = statementCounter{}
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	if err := prepare(ctx, pool); err != nil {
		pool.Close()
		return nil, err
	}
	return pool, nil
}

// ServerID returns the id of the server that has opened the pool. It is new with each start.
func ServerID(pool *pgxpool.Pool) uuid.UUID {
	return uuid.MustParse(strings.TrimPrefix(pool.Config().ConnConfig.RuntimeParams["application_name"], SessionPrefix))
}

func prepare(ctx context.Context, pool *pgxpool.Pool) error {
	var encoding string
	var hasICU bool
	err := pool.QueryRow(ctx, `select current_setting('server_encoding'),
		exists (select from pg_collation where collname = 'und-x-icu')`).Scan(&encoding, &hasICU)
	switch {
	case err != nil:
		return fmt.Errorf("connect to the database: %w", err)
	case encoding != "UTF8":
		return fmt.Errorf("the database's encoding is %s; create one with ENCODING 'UTF8'", encoding)
	case !hasICU:
		return errors.New("this PostgreSQL was built without ICU, which filters need to ignore letter case; use a build that has it")
	}
	if err := migrations.Apply(ctx, pool); err != nil {
		return fmt.Errorf("migrate the database: %w", err)
	}
	return nil
}

// Args collects the parameters of a statement that is put together from parts.
type Args []any

// Bind adds a parameter and returns its placeholder.
func (a *Args) Bind(parameter any) string {
	*a = append(*a, parameter)
	return "$" + strconv.Itoa(len(*a))
}

// Collect runs a query and scans each row with scan.
func Collect[T any](ctx context.Context, q Querier, scan pgx.RowToFunc[T], sql string, args ...any) ([]T, error) {
	rows, err := q.Query(ctx, sql, args...)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, scan)
}

// CollectUpTo is Collect for rows that may be large. It stops once their sizes add up to limit, and then reports whether more follow.
func CollectUpTo[T any](ctx context.Context, q Querier, limit int, size func(T) int, scan pgx.RowToFunc[T], sql string, args ...any) (items []T, more bool, err error) {
	ctx, abandon := context.WithCancel(ctx)
	defer abandon()
	rows, err := q.Query(ctx, sql, args...)
	if err != nil {
		return nil, false, err
	}
	defer rows.Close()
	for rows.Next() {
		if limit <= 0 {
			if _, pooled := q.(*pgxpool.Pool); pooled {
				abandon() // Closing would read the rest, which may be gigabytes. A transaction has to put up with that.
			}
			return items, true, nil
		}
		item, err := scan(rows)
		if err != nil {
			return nil, false, err
		}
		items, limit = append(items, item), limit-size(item)
	}
	return items, false, rows.Err()
}

// WithoutFlush lets a transaction commit without waiting for the disk. It is
// for writes that are made again if a database crash loses them.
const WithoutFlush = "select set_config('synchronous_commit', 'off', true)"
