package file_test

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/sink/file"
)

var names = map[string]string{
	"": "customers_0a1b2c3d_20260301120000.csv",
	"{StreamId:D}_{DataTime:yyyyMMddHHmmss}.{OutputFormat}": "0a1b2c3d_20260301120000.csv",
	"{containername}-{DataTime}.{OutputFormat:ToUpper}":     "customers-20260301120000.CSV",
	"{ContainerName:ToUpper} {DataTime:%Y-%m-%d}.txt":       "CUSTOMERS 2026-03-01.txt",
	"latest": "latest",
}

var badPatterns = map[string]string{
	"{StreamId":                 "braces",
	"a}":                        "braces",
	"{a{StreamId}}":             "braces",
	"{StremId}":                 `did you mean "StreamId"`,
	"{}":                        "no variable",
	"{StreamId:X}":              "no format",
	"{OutputFormat:Title}":      "ToUpper",
	"{DataTime:qq}":             "date pattern",
	"{DataTime:yyyy/MM}":        "folders go in",
	"../{StreamId}":             "folders",
	".{StreamId}":               "dot",
	"a/../../{StreamId}":        "folders go in",
	`a\b`:                       "folders go in",
	"a\nb":                      "control",
	strings.Repeat("é", 128):    "256 bytes",
	strings.Repeat("{a}", 1000): "3000 bytes",
}

func TestFileNameFollowsThePatternInUTC(t *testing.T) {
	t.Parallel()
	for pattern, want := range names {
		target := newFolder(t).connect(t, connector.Settings{"name_pattern": pattern, "time_zone": "Asia/Tokyo"})
		name, err := target.FileName(streamID, notes, noon.In(time.FixedZone("", 3600)))
		require.NoError(t, err)
		require.Equal(t, want, name)
	}
}

func TestABadPatternIsRefused(t *testing.T) {
	t.Parallel()
	p := newFolder(t)
	for pattern, message := range badPatterns {
		_, err := file.Connector{ExportDir: p.exportDir}.Locate(p.resolve(t, connector.Settings{"name_pattern": pattern}))
		requireFault(t, err, message, "name_pattern")
	}
}

func TestAContainerNameMustMakeAFileName(t *testing.T) {
	t.Parallel()
	for name, message := range map[string]string{"": "prefix", "../x": "folders", ".x": "dot", "a/b": "folders", strings.Repeat("x", 240): "shorten"} {
		c := notes
		c.Name = name
		requireFault(t, file.Connector{}.Validate(newFolder(t).resolve(t, nil), c), message, "name")
	}
}

func TestAnEventLogNeedsNamesThatNeverRepeat(t *testing.T) {
	t.Parallel()
	events := notes
	events.Mode = connector.EventLog
	p := newFolder(t)
	for _, pattern := range []string{
		"{StreamId}", "{DataTime}", "{ContainerName:ToLower}{DataTime}", "{StreamId}{DataTime:yyyyMMdd}", "{StreamId}{DataTime:yyyyMMddHHmm}",
		"{StreamId}{DataTime:MMddHHmmss}", "{StreamId}{DataTime:yyyyMMddhhmmss}", "{StreamId}{DataTime:yyyyMM ddd HHmmss}", "{StreamId}{DataTime:yyyyMdHHmmss}",
	} {
		settings := connector.Settings{"name_pattern": pattern}
		require.NoError(t, file.Connector{}.Validate(p.resolve(t, settings), notes))
		requireFault(t, file.Connector{}.Validate(p.resolve(t, settings), events), "lose events", "name")
		_, err := p.connect(t, settings).FileName(streamID, events, noon)
		requireFault(t, err, "lose events")
	}
	for _, pattern := range []string{"", "{ContainerName}{DataTime:yy-M-d}_{DataTime:hhmmss tt}"} {
		require.NoError(t, file.Connector{}.Validate(p.resolve(t, connector.Settings{"name_pattern": pattern}), events))
	}
}

func FuzzNamePattern(f *testing.F) {
	for _, seeds := range []map[string]string{names, badPatterns} {
		for pattern := range seeds {
			f.Add(pattern, "customers", uint32(1))
		}
	}
	f.Add("{ContainerName}", "..", uint32(0))
	f.Add("", "a\xff", uint32(86400))
	p := newFolder(f)
	f.Fuzz(func(t *testing.T, pattern, containerName string, seconds uint32) {
		connected, err := file.Connector{ExportDir: p.exportDir}.Connect(t.Context(), p.resolve(t, connector.Settings{"name_pattern": pattern}))
		if err != nil {
			requireFault(t, err, "", "name_pattern")
			return
		}
		target, c := connected.(connector.FileTarget), connector.Container{Name: containerName, Mode: connector.Synchronized}
		name, err := target.FileName(streamID, c, noon)
		if err != nil {
			requireFault(t, err, "")
			return
		}
		require.True(t, filepath.IsLocal(name) && filepath.Base(name) == name && name[0] != '.' && len(name) <= 255, "%q", name)

		c.Mode = connector.EventLog
		if later, err := target.FileName(streamID, c, noon.Add(time.Duration(1+seconds%1e9)*time.Second)); err == nil {
			require.NotEqual(t, name, later)
		}
	})
}
