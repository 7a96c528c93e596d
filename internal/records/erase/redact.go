package erase

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/records/record"
)

// redactor replaces texts in messages, as they are and as messages quote them. An action or a pipeline may have changed their case.
func redactor(texts map[string]bool) *strings.Replacer {
	var pairs []string
	// A replacer prefers the earlier of two texts that start at one place.
	for _, text := range slices.SortedFunc(maps.Keys(texts), func(a, b string) int { return cmp.Compare(len(b), len(a)) }) {
		pairs = append(pairs, fault.Quote(text), `"`+catalog.Erased+`"`)
		if utf8.RuneCountInString(text) >= record.TellingLength {
			pairs = append(pairs, text, catalog.Erased, strings.ToUpper(text), catalog.Erased, strings.ToLower(text), catalog.Erased)
		}
	}
	return strings.NewReplacer(pairs...)
}

// forgetFailedJobs deletes the failed jobs, as their errors may quote an erased record.
func (s *Service) forgetFailedJobs(ctx context.Context, tx pgx.Tx) error {
	s.jobsForgottenAt.Store(time.Now().Unix())
	return s.queue.ForgetFailures(ctx, tx)
}

// forgetLateFailures repeats that for a minute, as a job that was ending just then gets its error stored only afterwards.
// After an erasure every server does so, in case the one that made it stops.
func (s *Service) forgetLateFailures(ctx context.Context) error {
	var recent bool
	err := s.pool.QueryRow(ctx, `select exists (
		select from (select erased_at from erasure order by id desc limit 1) newest where erased_at > now() - interval '1 minute')`).Scan(&recent)
	recent = recent || time.Since(time.Unix(s.jobsForgottenAt.Load(), 0)) < time.Minute
	if err != nil || !recent {
		return fault.Wrap(err, "read the newest erasure")
	}
	return pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error { return s.queue.ForgetFailures(ctx, tx) })
}
