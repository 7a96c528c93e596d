package schema_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/datastream/schema"
)

func TestDefinesASchemaThatSurvivesStorageAndItsSpec(t *testing.T) {
	t.Parallel()
	spec := specOf("total=AS n * 2", "shop=string primary key", "at=FROM timestamp", "n=int", "1d=date", "place=FROM offset bigint not null")
	spec.PrimaryKey, spec.Watermark = []string{"n"}, &schema.Watermark{Name: "at"}
	s, err := spec.Define(nil)
	require.NoError(t, err)
	require.Equal(t, schema.Schema{
		Fields: []schema.Field{
			{Name: "total", Kind: schema.Computed, Expression: "n * 2"},
			{Name: "shop", Kind: schema.Physical, Type: typeOf(t, "string not null")},
			{Name: "at", Kind: schema.Metadata, Key: "timestamp", Type: typeOf(t, "timestamp_ltz(3)")},
			{Name: "n", Kind: schema.Physical, Type: typeOf(t, "int not null"), Slot: 1},
			{Name: "1d", Kind: schema.Physical, Type: typeOf(t, "date"), Slot: 2},
			{Name: "place", Kind: schema.Metadata, Key: "offset", Type: typeOf(t, "bigint not null")},
		},
		PrimaryKey: []string{"n", "shop"}, Watermark: &schema.Watermark{Name: "at", Expression: "`at`"}, Width: 3,
	}, s)
	require.True(t, s.IsChange())
	require.Equal(t, []schema.Field{s.Fields[3], s.Fields[1]}, s.KeyFields())
	require.Len(t, s.Physical(), 3)

	again, err := s.Spec().Define(&s)
	require.NoError(t, err)
	require.Equal(t, s, again)

	stored, err := json.Marshal(s)
	require.NoError(t, err)
	var read schema.Schema
	require.NoError(t, json.Unmarshal(stored, &read))
	require.Equal(t, s, read)
}

func TestNeverUsesASlotAgain(t *testing.T) {
	t.Parallel()
	first := define(t, nil, "a=int", "b=string")
	second := define(t, &first, "c=AS 1", "a=int")
	third := define(t, &second, "b=date", "c=int", "a=bigint")
	require.Equal(t, 4, third.Width)
	stored := schema.Row{value.Of("1"), value.Of("removed")}
	require.JSONEq(t, `{"b":null,"c":null,"a":1}`, string(third.AppendJSON(nil, stored)))
}

func TestNamesTheFaultInASpec(t *testing.T) {
	t.Parallel()
	with := func(edit func(*schema.Spec)) schema.Spec {
		spec := specOf("id=int", "tags=array<string>", "twice=AS id * 2")
		edit(&spec)
		return spec
	}
	var many []string
	for i := range schema.MaxFields + 1 {
		many = append(many, fmt.Sprintf("f%d=int", i))
	}
	define(t, nil, many[1:]...)
	for _, c := range []struct {
		spec       schema.Spec
		path, says string
	}{
		{specOf(), "fields", "at least one physical"},
		{specOf("a=AS 1"), "fields", "at least one physical"},
		{specOf(many...), "fields", "at most 1000"},
		{specOf("a=int", " =int"), "fields.1.name", "needs a name"},
		{specOf("a\tb=int"), "fields.0.name", "control"},
		{specOf(strings.Repeat("é", 256) + "=int"), "fields.0.name", "255"},
		{specOf("a=int", "A=int", "a=date"), "fields.2.name", "two fields"},
		{specOf("a=int", "b=int", "c=strng"), "fields.2.type", `field "c": unknown type`},
		{specOf("a="), "fields.0.type", "expected a type"},
		{specOf("a=int", "b=AS \x00"), "fields.1.expression", "NUL"},
		{specOf("a=int", "b=FROM headers"), "fields.1.key", "timestamp, offset or partition"},
		{specOf("a=int", "b=FROM offset string"), "fields.1.type", "BIGINT"},
		{with(func(s *schema.Spec) { s.Fields[2].Key = "offset" }), "fields.2.key", "not both"},
		{with(func(s *schema.Spec) { s.PrimaryKey = []string{"ID"} }), "primary_key.0", `did you mean "id"`},
		{with(func(s *schema.Spec) { s.PrimaryKey = []string{"id", "id"} }), "primary_key.1", "twice"},
		{with(func(s *schema.Spec) { s.PrimaryKey = make([]string, 33) }), "primary_key", "at most 32"},
		{with(func(s *schema.Spec) { s.PrimaryKey = []string{"tags"} }), "primary_key.0", "scalar"},
		{with(func(s *schema.Spec) { s.PartitionKey = []string{"twice"} }), "partition_key.0", "computed"},
		{with(func(s *schema.Spec) { s.PrimaryKey, s.PartitionKey = []string{"id"}, []string{"id"} }), "partition_key", "change stream"},
		{with(func(s *schema.Spec) { s.Watermark = &schema.Watermark{Name: "nowhere"} }), "watermark.name", "no field"},
		{with(func(s *schema.Spec) { s.Watermark = &schema.Watermark{Name: "id"} }), "watermark.name", "TIMESTAMP"},
	} {
		_, err := c.spec.Define(nil)
		requireFault(t, err, c.path, c.says)
	}
	_, err := specOf("a=x", "b=y").Define(nil)
	require.Len(t, fault.List(err), 2, "all fields are checked")
}

func TestNamesTheChangesThatBreakStoredRecords(t *testing.T) {
	t.Parallel()
	const id, shop = "id=int primary key", "shop=float primary key"
	old := define(t, nil, id, shop, "n=int", "total=AS n")
	breaks := func(fields ...string) error { return schema.Breaks(old, define(t, &old, fields...)) }
	require.NoError(t, breaks("id=bigint primary key", shop))
	require.NoError(t, breaks("n=decimal(12, 2)", "new=date", id, "total=AS n + 1", shop, "at=FROM timestamp timestamp_ltz not null"))

	requireFault(t, breaks(id, shop, "n=smallint"), "fields.2.type", `"n" would change from INT to SMALLINT`)
	requireFault(t, breaks(id, shop, "n=int not null"), "fields.2.type", "INT NOT NULL")
	requireFault(t, breaks(id, shop, "total=int not null"), "fields.2.type", "no value")
	requireFault(t, breaks("id=decimal(12, 2) primary key", shop), "fields.0.type", "would not match")
	requireFault(t, breaks(id, "shop=double primary key"), "fields.1.type", "would not match")
	requireFault(t, breaks(shop, id), "primary_key", "from (id, shop) to (shop, id)")
	requireFault(t, breaks("n=int"), "primary_key", "to none")
}
