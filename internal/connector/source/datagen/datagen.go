// Package datagen makes up records, for trying streams and pipelines out.
package datagen

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/source"
	"github.com/sluice/sluice/internal/datastream/schema"
)

const (
	settingDataType = "data_type"
	settingFormat   = "format"
	settingDelay    = "delay"
	settingCount    = "count"

	typeEnvoy  = "envoy"
	typeRandom = "random"

	maxDelay = 24 * 60 * 60 * 1000
)

// Source is the datagen source.
type Source struct{}

var _ interface {
	source.Source
	source.Scanner
} = Source{}

// Spec implements source.Kind.
func (Source) Spec() connector.Spec {
	return connector.Spec{
		Name:        "datagen",
		Title:       "Generated data",
		Internal:    true,
		Description: "Makes up records: lines of an Envoy access log, or random values for any schema.",
		Settings: []connector.Setting{
			{
				Name: settingDataType, Title: "Data type", Kind: connector.KindChoice, Choices: []string{typeEnvoy, typeRandom}, Default: typeEnvoy,
				Help: "envoy fills a stream's one STRING field with log lines, and random fills any fields.",
			},
			{
				Name: settingDelay, Title: "Delay in milliseconds", Kind: connector.KindInteger, Default: "1000",
				Help: "The time between two records. With 0 they come as fast as they are stored.",
			},
			{
				Name: settingCount, Title: "Count", Kind: connector.KindInteger,
				Help: "How many records to make, after which the connection idles. Left empty, there is no end.",
			},
			{
				Name: settingFormat, Title: "Format", Kind: connector.KindChoice, Choices: []string{"json"}, Default: "json", Advanced: true,
				Help: "The records' format.",
			},
		},
	}
}

// Locate implements source.Kind.
func (Source) Locate(settings connector.Settings, bindings []source.Binding) (string, error) {
	if len(bindings) != 1 || len(bindings[0].Resource) > 0 {
		return "", fault.At(fault.Invalid("a datagen connection fills one stream, and has no resource to name"), "stream_mappings")
	}
	var faults []error
	if delay := settings.Int(settingDelay); delay < 0 || delay > maxDelay {
		faults = append(faults, fault.At(fault.Invalid("give a number of milliseconds from 0 to %d", maxDelay), settingDelay))
	}
	if settings.Int(settingCount) < 0 {
		faults = append(faults, fault.At(fault.Invalid("give a number from 0 up, or leave it empty"), settingCount))
	}
	line := schema.Type{Kind: schema.Varchar, Precision: maxLineLength, NotNull: true}
	if fields := bindings[0].Schema.Physical(); settings[settingDataType] == typeEnvoy && (len(fields) != 1 || !fields[0].Type.Holds(line)) {
		faults = append(faults, fault.At(fault.Invalid("envoy needs a stream with one physical field, a STRING; for other fields, choose random"), settingDataType))
	}
	return settings[settingDataType], fault.At(errors.Join(faults...), "properties")
}

// Scan implements source.Scanner.
func (Source) Scan(_ context.Context, settings connector.Settings) ([]source.Binding, error) {
	if settings[settingDataType] != typeEnvoy {
		return nil, fault.At(fault.Invalid("random has no fields of its own; name a stream, or give fields"), "properties", settingDataType)
	}
	s, err := schema.Spec{Fields: []schema.FieldSpec{{Name: "value", Type: "STRING"}}}.Define(nil)
	return []source.Binding{{Schema: s}}, err
}

// Decode implements source.Source.
func (Source) Decode(connector.Settings, []source.Binding, json.RawMessage) ([]source.Change, error) {
	return nil, fault.Conflict("datagen parks no records, so this one is not its own; dismiss it")
}

type state struct {
	Made int `json:"made"`
}

// Run implements source.Source.
func (s Source) Run(ctx context.Context, job source.Job) error {
	if _, err := s.Locate(job.Settings, job.Bindings); err != nil {
		return &source.FatalError{Cause: err}
	}
	var progress state
	if job.State != nil {
		if err := json.Unmarshal(job.State, &progress); err != nil {
			return &source.FatalError{Cause: fmt.Errorf("the saved count cannot be read; activate the connection with --force: %w", err)}
		}
	}
	count := math.MaxInt
	if job.Settings[settingCount] != "" {
		count = job.Settings.Int(settingCount)
	}
	delay := time.Duration(job.Settings.Int(settingDelay)) * time.Millisecond
	for due := time.Now(); ctx.Err() == nil; {
		// Records that fell due while the last batch was stored share the next one.
		var batch source.Batch
		for bytes := 0; progress.Made < count && !due.After(time.Now()) && len(batch.Changes) < source.BatchChanges && bytes < source.BatchBytes; {
			row, size, err := makeRow(job.Settings[settingDataType], job.Bindings[0].Schema)
			if err != nil {
				return err
			}
			batch.Changes = append(batch.Changes, source.Change{Action: source.Put, Row: row})
			progress.Made, bytes, due = progress.Made+1, bytes+size, due.Add(delay)
		}
		batch.State, _ = json.Marshal(progress) // It is one number.
		if err := job.Store(ctx, batch); err != nil {
			return err
		}
		var next <-chan time.Time
		if progress.Made < count {
			next = time.After(time.Until(due))
		}
		select {
		case <-next:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

func makeRow(dataType string, s schema.Schema) (row schema.Row, bytes int, err error) {
	row = make(schema.Row, s.Width)
	for _, field := range s.Fields {
		var text string
		switch {
		case field.Kind != schema.Physical:
			continue
		case dataType == typeEnvoy:
			text = envoyLine(time.Now())
		default:
			text, err = field.Type.Parse(randomText(field.Type, 0))
			if err != nil {
				return nil, 0, fmt.Errorf("a value made for field %q %w", field.Name, err)
			}
		}
		row[field.Slot], bytes = value.Of(text), bytes+len(text)
	}
	return row, bytes, nil
}
