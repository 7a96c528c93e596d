// Package migrations holds the database schema, as steps that are never edited once released.
package migrations

import (
	"context"
	"embed"
	"fmt"
	"log/slog"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"
)

// Schema holds all of Sluice's tables and River's, so the database can have other uses.
const Schema = "sluice"

// lockID is "sluice" in ASCII.
const lockID = 0x736c75696365

//go:embed *.sql
var files embed.FS

// Apply brings the database up to date. Servers that start together take turns.
func Apply(ctx context.Context, pool *pgxpool.Pool) error {
	turn, err := pgx.ConnectConfig(ctx, pool.Config().ConnConfig)
	if err != nil {
		return err
	}
	defer func() { _ = turn.Close(context.WithoutCancel(ctx)) }() // Closing releases the lock.
	if _, err := turn.Exec(ctx, "select pg_advisory_lock($1)", lockID); err != nil {
		return err
	}
	if _, err := turn.Exec(ctx, "create schema if not exists "+Schema); err != nil {
		return err
	}
	if err := applyOwn(ctx, pool); err != nil {
		return err
	}
	river, err := rivermigrate.New(riverpgxv5.New(pool), &rivermigrate.Config{Schema: Schema, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	_, err = river.Migrate(ctx, rivermigrate.DirectionUp, nil)
	return err
}

func applyOwn(ctx context.Context, pool *pgxpool.Pool) error {
	provider, err := goose.NewProvider(goose.DialectPostgres, stdlib.OpenDBFromPool(pool), files)
	if err != nil {
		return err
	}
	defer func() { _ = provider.Close() }()
	stored, known, err := provider.GetVersions(ctx)
	if err != nil {
		return err
	}
	if stored > known {
		return fmt.Errorf("the database has schema version %d and this Sluice knows only %d; run the newer Sluice", stored, known)
	}
	_, err = provider.Up(ctx)
	return err
}
