package datagen_test

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/connectortest"
	"github.com/sluice/sluice/internal/connector/source"
	"github.com/sluice/sluice/internal/connector/source/datagen"
	"github.com/sluice/sluice/internal/connector/source/sourcetest"
)

var logLine = regexp.MustCompile(`^\[[0-9T:.-]{23}Z\] "[A-Z]+ /\S* HTTP/[\d.]+" \d{3} \S+( \d+){4} ` +
	`"(192\.0\.2|198\.51\.100)\.\d+" "[^"]+" "[0-9a-f-]{36}" "\w+\.example\.(com|net|org)" "203\.0\.113\.\d+:8080"$`)

func TestMakesLogLinesUpToACountAcrossRuns(t *testing.T) {
	t.Parallel()
	bindings, err := datagen.Source{}.Scan(t.Context(), connector.Settings{"data_type": "envoy"})
	require.NoError(t, err)
	require.Equal(t, []source.Binding{sourcetest.Bind(t, "value string")}, bindings)
	e := sourcetest.New(t, datagen.Source{}, connector.Settings{"data_type": "envoy", "format": "json", "delay": "0", "count": "6000"}, bindings...)
	for range 2 {
		before := e.Batches()
		run := e.Start()
		e.Await("all are made", func() bool { return e.Batches() > before && len(e.Changes(0)) >= 6000 })
		run.Stop()
	}
	require.Len(t, e.Changes(0), 6000)
	for _, change := range e.Changes(0) {
		require.Regexp(t, logLine, change.Row[0].Text)
		require.LessOrEqual(t, len(change.Row[0].Text), 255)
	}
}

func TestWaitsBetweenRecords(t *testing.T) {
	t.Parallel()
	for delay, made := range map[string]int{"3600000": 1, "1": 50} {
		e := sourcetest.New(t, datagen.Source{}, connector.Settings{"delay": delay, "count": "50"}, sourcetest.Bind(t, "line string"))
		run := e.Start()
		e.Await("records are made", func() bool { return len(e.Changes(0)) >= made })
		run.Stop()
		require.Len(t, e.Changes(0), made)
	}
}

// The engine checks that each value is one of its type.
func TestFillsEveryType(t *testing.T) {
	t.Parallel()
	e := sourcetest.New(t, datagen.Source{}, connector.Settings{"data_type": "random", "delay": "0", "count": "200"}, sourcetest.Bind(t,
		"a char(1)", "b string not null", "c binary(2)", "d bytes", "e boolean", "f tinyint", "g smallint", "h int", "i bigint",
		"j decimal(1,0)", "k decimal(38,38)", "l float", "m double", "n date", "o time(0)", "p timestamp(9)", "q timestamp_ltz(3)", "r interval",
		"s array<array<int not null>>", "t map<array<date>, row<x int not null, y bytes>>", "u multiset<boolean>"))
	e.Start()
	e.Await("all are made", func() bool { return len(e.Rows(0)) == 200 })
	require.NotContains(t, e.Rows(0)[0], ":null")
	require.NotEqual(t, e.Rows(0)[0], e.Rows(0)[199])
}

func TestRefusesWhatItCannotFill(t *testing.T) {
	t.Parallel()
	for _, fields := range [][]string{{"n int"}, {"s varchar(10)"}, {"a string", "b string"}} {
		_, err := datagen.Source{}.Locate(connector.Settings{"data_type": "envoy"}, []source.Binding{sourcetest.Bind(t, fields...)})
		connectortest.RequireFault(t, err, "properties.data_type", "one physical field")
	}
	_, err := datagen.Source{}.Locate(connector.Settings{"data_type": "random", "delay": "-1"}, []source.Binding{sourcetest.Bind(t, "n int")})
	connectortest.RequireFault(t, err, "properties.delay", "from 0")
	_, err = datagen.Source{}.Scan(t.Context(), connector.Settings{"data_type": "random"})
	connectortest.RequireFault(t, err, "properties.data_type", "no fields of its own")
}
