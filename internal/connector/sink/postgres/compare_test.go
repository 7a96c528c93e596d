package postgres_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
)

func TestChosenTypesAndTheServersSettingsRaiseNoFalseAlarm(t *testing.T) {
	t.Parallel()
	const instant = "2026-03-02T23:59:59.123456789Z"
	var columns []connector.Column
	var texts []string
	for _, c := range []struct {
		valueType    value.Type
		native, text string
	}{
		{value.Integer, "numeric(12,2)", "100"}, {value.Integer, "smallint", "-7"}, {value.Number, "numeric(12,4)", "-0.5"}, {value.Number, "text", "1.50"},
		{value.Boolean, "varchar(5)", "true"}, {value.Date, "", "2026-03-02"}, {value.DateTime, "", instant}, {value.DateTime, "timestamp", instant},
		{value.DateTime, "text", instant}, {value.JSON, "json", `{"a":1e3}`}, {value.List, "text", `["a"]`}, {value.Text, "varchar(9)", "a "},
	} {
		columns, texts = append(columns, connector.Column{Name: string(c.valueType) + c.native, Type: c.valueType, Native: c.native}), append(texts, c.text)
	}
	f := newFixture(t, connector.Synchronized, columns...)
	database := quote(f.texts("select current_database()")[0])
	f.exec("alter database " + database + " set timezone = 'Asia/Kathmandu'; alter database " + database + " set datestyle = 'German, DMY'")
	row := f.Row("a", texts...)
	f.Reload(row)
	found, err := f.Target.(connector.Comparer).Compare(t.Context(), f.Container, []connector.Row{row})
	require.NoError(t, err)
	require.Empty(t, found)

	f.exec(`alter table customers drop constraint customers_pkey; insert into customers table customers; update customers set date = 'infinity'`)
	found, err = f.Target.(connector.Comparer).Compare(t.Context(), f.Container, []connector.Row{row})
	require.NoError(t, err)
	require.Equal(t, []connector.Difference{{Kind: connector.Different, Fields: []string{"date", "Id"}}}, found)
}
