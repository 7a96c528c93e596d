// Package file exports whole files, on a schedule, to a folder, S3 or Azure Blob.
package file

import (
	"context"
	"errors"
	"slices"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/schedule"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/sink/file/format"
	"github.com/sluice/sluice/internal/connector/sink/file/store"
)

const (
	settingFormat          = "format"
	settingSchedule        = "schedule"
	settingTimeZone        = "time_zone"
	settingNamePattern     = "name_pattern"
	settingSpreadsheetSafe = "spreadsheet_safe"
)

// Connector is the file connector.
type Connector struct {
	// ExportDir is the folder that local targets lie under. If it is "", there can be none.
	ExportDir string
}

// Spec implements connector.Connector.
func (Connector) Spec() connector.Spec {
	return connector.Spec{
		Name:          "file",
		Title:         "Files",
		Description:   "Writes CSV, JSON, JSON Lines or Parquet files to a folder, S3 or Azure Blob, on a schedule. A file appears whole and once.",
		ContainerKind: "file prefix",
		NameSetting:   "name",
		InfiniteTimes: true,
		Modes:         []connector.Mode{connector.Synchronized, connector.EventLog},
		Settings: slices.Concat([]connector.Setting{
			store.URLSetting,
			{
				Name: settingFormat, Title: "Format", Kind: connector.KindChoice, Choices: format.Names, Default: format.CSV,
				Help: "CSV with a header, a JSON array, JSON Lines or typed Parquet.",
			},
			{
				Name: settingSchedule, Title: "Schedule", Kind: connector.KindText, Default: "daily",
				Help: "hourly, daily (at midnight), weekly (as Monday begins), or five cron fields such as 30 2 * * MON-FRI.",
			},
			{
				Name: settingTimeZone, Title: "Time zone", Kind: connector.KindText, Default: "UTC",
				Help: "The zone that the schedule is read in, such as Europe/Berlin.",
			},
			{
				Name: settingNamePattern, Title: "File name pattern", Kind: connector.KindText, Default: defaultNamePattern, Advanced: true,
				Help: "Made of text, {ContainerName}, {StreamId}, {DataTime:yyyyMMddHHmmss} (in UTC) and {OutputFormat}. Without the time, each run replaces the file.",
			},
			{
				Name: settingSpreadsheetSafe, Title: "Spreadsheet-safe CSV", Kind: connector.KindBoolean, Default: "true", Advanced: true,
				Help: "Puts an apostrophe before CSV text that a spreadsheet would run as a formula. Turn it off if programs read the files.",
			},
		}, store.AccessSettings),
		Actions:          []connector.Action{connector.RunExport},
		OptionalBuiltins: true,
		Scheduled:        true,
	}
}

// Locate implements connector.Connector. The format, schedule and names are not part of the location.
func (c Connector) Locate(settings connector.Settings) (string, error) {
	_, location, err := c.parse(settings)
	if err != nil {
		return "", err
	}
	return location.String(), nil
}

// Validate implements connector.Connector.
func (Connector) Validate(settings connector.Settings, container connector.Container) error {
	names, err := parseNamePattern(settings[settingNamePattern], settings[settingFormat])
	if err == nil {
		_, err = names.name(sampleStreamID, container, sampleTime)
	}
	return errors.Join(fault.At(err, "name"), formatOf(settings).Validate(container))
}

var _ connector.Screener = Connector{}

// Screen implements connector.Screener.
func (Connector) Screen(settings connector.Settings, container connector.Container) func(*connector.Row) string {
	format := formatOf(settings)
	return func(row *connector.Row) string { return format.Refuse(container, row) }
}

// Connect implements connector.Connector.
func (c Connector) Connect(ctx context.Context, settings connector.Settings) (connector.Target, error) {
	t, location, err := c.parse(settings)
	if err != nil {
		return nil, err
	}
	t.store, err = location.Open(ctx)
	if err != nil {
		return nil, err
	}
	return t, nil
}

// parse returns a target without its store, and the location from which to open the store.
func (c Connector) parse(settings connector.Settings) (*target, store.Location, error) {
	location, locationErr := store.Parse(c.ExportDir, settings)
	times, scheduleErr := schedule.Parse(settings[settingSchedule], settings[settingTimeZone])
	names, namesErr := parseNamePattern(settings[settingNamePattern], settings[settingFormat])
	return &target{format: formatOf(settings), schedule: times, names: names}, location, errors.Join(
		locationErr,
		scheduleErr,
		fault.At(namesErr, settingNamePattern),
	)
}

func formatOf(settings connector.Settings) format.Format {
	return format.Format{Name: settings[settingFormat], SpreadsheetSafe: settings.Bool(settingSpreadsheetSafe)}
}
