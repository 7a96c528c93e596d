package record

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/records/field"
)

const (
	// maxEdgeTypes bounds the work of EdgeTypes, against data whose edge types are ids.
	maxEdgeTypes = 200
	// edgesPerType is how many edges are looked at from each end of a type's part of the index.
	edgesPerType = 50
)

// EdgeType is a type of edge that exists, with the vocabularies that some of the records at each end use.
type EdgeType struct {
	Name                             string
	FromVocabularies, ToVocabularies []string
}

// EdgeTypes returns the types of edge, by name.
func EdgeTypes(ctx context.Context, db database.Querier) ([]EdgeType, error) {
	vocabularies := func(ids string) string {
		return `array(select distinct split_part(key, '.', 1) from (` + ids + `) wanted (id), lateral (` + latestVersion + `) v, jsonb_object_keys(v.properties) key)`
	}
	found, err := database.Collect(ctx, db, pgx.RowToStructByPos[EdgeType], `
		with recursive listed (name) as (
			select min(type) from record_edge
			union all
			select (select min(type) from record_edge where type > name) from listed where name is not null)
		select name, `+vocabularies("select unnest(sampled.ids)")+`, `+vocabularies(`select holder.id
			from unnest(sampled.ids) wanted (id), lateral (`+latestVersion+`) v, jsonb_array_elements(v.edges) edge, lateral (`+holdersOfEdge+`) holder (id)
			where edge ->> 'type' = listed.name`)+`
		from (select name from listed where name is not null limit $1) listed, lateral (select array(
			(select from_id from record_edge where type = name order by type, to_code limit $2)
			union (select from_id from record_edge where type = name order by type desc, to_code desc limit $2)) as ids offset 0) sampled`,
		maxEdgeTypes, edgesPerType)
	return found, fault.Wrap(err, "list the types of edge")
}

// Related returns the related fields of this type of edge, outgoing ones first, that borrow one of some fields.
// A key counts only if the far records use its vocabulary.
func (t EdgeType) Related(fields []field.Field) (related []field.Field) {
	for _, hop := range []field.Hop{{EdgeType: t.Name}, {EdgeType: t.Name, Incoming: true}} {
		vocabularies := t.ToVocabularies
		if hop.Incoming {
			vocabularies = t.FromVocabularies
		}
		for _, far := range fields {
			f, exists := hop.To(far)
			if exists && (!far.IsKey() || slices.Contains(vocabularies, far.Vocabulary())) {
				related = append(related, f)
			}
		}
	}
	return related
}
