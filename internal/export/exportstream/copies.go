package exportstream

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/catalog/stream"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/target"
	"github.com/sluice/sluice/internal/export/filter"
	"github.com/sluice/sluice/internal/records/field"
)

// The containers that streams have written are remembered for as long as they may hold records, so that an erasure finds them.

// Selection is a filter that has chosen a container's records, with the types of its keys. Its JSON form is stored.
type Selection struct {
	Filter *filter.Node  `json:"filter,omitempty"`
	Keys   []field.Field `json:"keys,omitempty"`
	// Borrowed are the related fields that the container's rows may have, or have been chosen by.
	Borrowed []field.Field `json:"borrowed,omitempty"`
	// Reworked are those that actions have read or changed.
	Reworked []field.Field `json:"reworked,omitempty"`
}

// noteCopy remembers that a stream, which tx has saved, is set to write its container.
func (s *Service) noteCopy(ctx context.Context, tx pgx.Tx, st *stream.Stream, t *target.Target) error {
	feed, err := s.compiler.Feed(st.Definition)
	if err != nil {
		return err
	}
	_, err = tx.Exec(ctx, `insert into stream_copy as c (stream_id, place, stream_name, target_id, target_name, connector, location, container, selections)
		select id, place, name, $2, $3, $4, $5, $6, jsonb_build_array($7::jsonb) from stream where id = $1
		on conflict (stream_id, place) do update set stream_name = excluded.stream_name, target_id = $2, target_name = $3, container = $6,
			selections = case when $7 in (select jsonb_array_elements(c.selections)) then c.selections else c.selections || excluded.selections end`,
		st.ID, t.ID, t.Name, t.Spec.Name, t.StoredLocation(), feed.Container(),
		Selection{Filter: st.Definition.Filter, Keys: feed.Selection().Filter.Fields(), Borrowed: feed.Selection().Related(), Reworked: feed.Reworked()})
	return fault.Wrap(err, "remember a stream's container")
}

// drop drops a stream's container and, if the target can do that, forgets it. An existing table stays, so it is not forgotten.
func (s *Service) drop(ctx context.Context, st *stream.Stream, t *target.Target, container connector.Container) error {
	if err := t.Drop(ctx, container); err != nil || !t.Spec.CanEmpty() || container.IsExisting() {
		return err
	}
	_, err := s.pool.Exec(ctx, "delete from stream_copy where stream_id = $1 and location = $2 and container ->> 'Name' = $3", st.ID, t.StoredLocation(), container.Name)
	return fault.Wrap(err, "forget a dropped container")
}

// RedactCopies drops the remembered filters that name an erased record's value. The container then counts as having had every record.
func RedactCopies(ctx context.Context, tx pgx.Tx, values []string) error {
	_, err := tx.Exec(ctx, `update stream_copy
		set selections = jsonb_build_array(jsonb_build_object('borrowed', jsonb_path_query_array(selections, '$[*].borrowed[*]'),
			'reworked', jsonb_path_query_array(selections, '$[*].reworked[*]'))) where `+catalog.Mentions("selections"), values)
	return fault.Wrap(err, "redact the filters of streams' copies")
}
