package relationaltest

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/connectortest"
)

// JoinTables reads a SQL target's container as its documentation describes it.
// rowsOf returns a table's rows without their nulls, and none if there is no table.
func JoinTables(tb testing.TB, c connector.Container, rowsOf func(table string) []map[string]string) []connectortest.Record {
	tb.Helper()
	rows := rowsOf(c.Name)
	records := make([]connectortest.Record, len(rows))
	byKey := map[string]*connectortest.Record{}
	for i, row := range rows {
		records[i].Values = row
		byKey[row["Id"]+row["EventId"]] = &records[i]
	}
	recordOf := func(side map[string]string) *connectortest.Record {
		record := byKey[side["EntityId"]+side["EventId"]]
		require.NotNil(tb, record, "%v belongs to no record", side)
		if side["ChangeType"] != "Delete" {
			require.Equal(tb, record.Values["ChangeType"], side["ChangeType"])
		}
		return record
	}

	for _, row := range rowsOf(c.Name + "Codes") {
		record := recordOf(row)
		place := len(record.Codes)
		if row["IsDataPartOriginEntityCode"] == "true" {
			place = 0
		}
		require.Equal(tb, row["Code"] == record.Values["OriginEntityCode"], row["IsDataPartOriginEntityCode"] == "true")
		record.Codes = slices.Insert(record.Codes, place, row["Code"])
	}
	for direction, otherEnd := range map[string]string{"Outgoing": "ToCode", "Incoming": "FromCode"} {
		properties := map[string]map[string]string{}
		for _, row := range rowsOf(c.Name + direction + "EdgeProperties") {
			key := row["EdgeId"] + row["EntityId"] + row["EventId"] + row["ChangeType"]
			if properties[key] == nil {
				properties[key] = map[string]string{}
			}
			properties[key][row["KeyName"]] = row["Value"]
		}
		for _, row := range rowsOf(c.Name + direction + "Edges") {
			key := row["Id"] + row["EntityId"] + row["EventId"] + row["ChangeType"]
			edge := connector.Edge{ID: row["Id"], Type: row["EdgeType"], Code: row[otherEnd], Properties: properties[key]}
			delete(properties, key)
			edges := &recordOf(row).Outgoing
			if direction == "Incoming" {
				edges = &recordOf(row).Incoming
			}
			if row["ChangeType"] == "Delete" {
				edges.Removed = append(edges.Removed, edge)
			} else {
				edges.Present = append(edges.Present, edge)
			}
		}
		require.Empty(tb, properties, "properties without an edge")
	}
	return records
}
