package postgres

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/shared/pgclient"
)

// The SQLSTATE codes that mean something here.
const (
	codeUnknownSchema    = "3F000"
	codeNoPrivilege      = "42501"
	codeUnknownTable     = "42P01"
	codeDependentObjects = "2BP01"
	codeLockTimeout      = "55P03"
	codeNotSupported     = "0A000"
	codeNotUnique        = "23505"
)

type target struct {
	pool   *pgxpool.Pool
	schema string
	// customised says, by a container's name, whether its tables needed a careful write when they were last examined.
	customised sync.Map
}

var (
	_ connector.BatchTarget = (*target)(nil)
	_ connector.Extender    = (*target)(nil)
	_ connector.Stager      = (*target)(nil)
	_ connector.Comparer    = (*target)(nil)
	_ connector.Surveyor    = (*target)(nil)
)

func (t *target) Close() { t.pool.Close() }

// Check uses a new connection, because a pooled one keeps working after its password has changed.
func (t *target) Check(ctx context.Context) error {
	config := t.pool.Config().ConnConfig
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return pgclient.Explain(err, settingURL, settingPassword)
	}
	defer func() { _ = conn.Close(ctx) }()

	var inSchema, temporary, readOnly bool
	err = conn.QueryRow(ctx, `
		select has_schema_privilege(oid, 'usage') and has_schema_privilege(oid, 'create'),
			has_database_privilege(current_database(), 'temporary'), current_setting('transaction_read_only')::boolean
		from pg_namespace where nspname = $1`, t.schema).Scan(&inSchema, &temporary, &readOnly)
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		return fault.At(fault.Invalid("database %q has no schema %q; name another, or run: create schema %s",
			config.Database, t.schema, quote(t.schema)), settingSchema)
	case err != nil:
		return fmt.Errorf("read the schema's privileges: %w", err)
	case readOnly:
		return fault.At(fault.Invalid("the database is read-only for user %q; name the primary server, and a user who may write", config.User), settingURL)
	case !inSchema:
		return fault.At(fault.Invalid("user %q may not create tables in this schema; run: grant usage, create on schema %s to %s",
			config.User, quote(t.schema), quote(config.User)), settingSchema)
	case !temporary:
		return fault.At(fault.Invalid("user %q may not create temporary tables; run: grant temporary on database %s to %s",
			config.User, quote(config.Database), quote(config.User)), settingURL)
	}
	return nil
}

func serverError(err error) *pgconn.PgError { return pgclient.ServerError(err) }
