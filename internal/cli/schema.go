package cli

import (
	"cmp"
	"errors"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/cli/client"
)

// schemaFlags are the flags that describe a schema.
type schemaFlags struct {
	given                    bool
	fields                   []client.SchemaFieldInput
	primaryKey, partitionKey *[]string
	watermark                **client.WatermarkInput
	renames                  []renaming
}

type renaming struct{ from, to string }

var watermarkSyntax = regexp.MustCompile("(?is)^(?:`([^`]+)`|(\\S+))(?:\\s+AS\\s+(.+))?$")

func (s *schemaFlags) addTo(cmd *cobra.Command) {
	add := func(name, usage string, parse func(string) error) {
		cmd.Flags().Var(parsedValue{"string", func(text string) error {
			s.given = true
			return parse(strings.TrimSpace(text))
		}}, name, usage)
	}
	field := func(flag, form, usage string, fill func(*client.SchemaFieldInput, *string)) {
		add(flag, usage+", as `"+form+"` (repeatable)", func(text string) error {
			name, rest, _ := strings.Cut(text, "=")
			rest = strings.TrimSpace(rest)
			if rest == "" {
				return errors.New("write it as " + form)
			}
			s.fields = append(s.fields, client.SchemaFieldInput{Name: strings.TrimSpace(name)})
			fill(&s.fields[len(s.fields)-1], &rest)
			return nil
		})
	}
	key := func(flag, usage string, names **[]string) {
		add(flag, usage, func(name string) error {
			if *names == nil {
				*names = new([]string)
			}
			if name != "" {
				**names = append(**names, name)
			}
			return nil
		})
	}
	field("field", "NAME=TYPE", "a stored field", func(f *client.SchemaFieldInput, text *string) { f.Type = text })
	field("computed-field", "NAME=EXPRESSION", "a computed field", func(f *client.SchemaFieldInput, text *string) { f.Expression = text })
	field("metadata-field", "NAME=KEY", "a record's timestamp, offset or partition", func(f *client.SchemaFieldInput, text *string) { f.Key = text })
	key("primary-key", "a `field` of the key that makes a change stream (repeatable)", &s.primaryKey)
	key("partition-key", "a `field` whose equal values share a partition (repeatable)", &s.partitionKey)
	add("watermark", `the event time, as in "at AS at - INTERVAL '5' SECOND"`, func(text string) error {
		s.watermark = new(*client.WatermarkInput)
		if parts := watermarkSyntax.FindStringSubmatch(text); parts != nil {
			*s.watermark = &client.WatermarkInput{Name: parts[1] + parts[2], Expression: parts[3]}
		} else if text != "" {
			return errors.New(`write it as "FIELD AS FIELD - INTERVAL '5' SECOND"`)
		}
		return nil
	})
}

// over applies the flags to a saved schema, which may be nil. It returns nil if no flag was given.
func (s *schemaFlags) over(saved *client.Schema) *client.SchemaInput {
	if !s.given {
		return nil
	}
	input := &client.SchemaInput{Fields: []client.SchemaFieldInput{}}
	if saved != nil {
		input.PrimaryKey, input.PartitionKey, input.Watermark = saved.PrimaryKey, saved.PartitionKey, (*client.WatermarkInput)(saved.Watermark)
		input.Fields = mapped(saved.Fields, func(f client.SchemaField) client.SchemaFieldInput {
			return client.SchemaFieldInput{Name: f.Name, Type: &f.Type, Expression: f.Expression, Key: f.Key}
		})
	}
	if s.fields != nil {
		input.Fields = s.fields
	}
	if s.primaryKey != nil {
		input.PrimaryKey = *s.primaryKey
	}
	if s.partitionKey != nil {
		input.PartitionKey = *s.partitionKey
	}
	if s.watermark != nil {
		input.Watermark = *s.watermark
	}
	return input
}

func (s *schemaFlags) addRenameFlag(cmd *cobra.Command) {
	cmd.Flags().Var(parsedValue{"string", func(text string) error {
		from, to, _ := strings.Cut(text, "=")
		r := renaming{from: strings.TrimSpace(from), to: strings.TrimSpace(to)}
		if r.from == "" || r.to == "" {
			return errors.New("write it as OLD=NEW")
		}
		s.given, s.renames = true, append(s.renames, r)
		return nil
	}}, "rename-field", "a field that gets another name and keeps its values, as `OLD=NEW` (repeatable)")
}

// rename applies --rename-field to a schema: to its fields, its keys and its watermark.
func (s *schemaFlags) rename(input *client.SchemaInput, saved *client.Schema) error {
	newNames := map[string]string{}
	for _, r := range s.renames {
		if saved == nil || !slices.ContainsFunc(saved.Fields, func(f client.SchemaField) bool { return f.Name == r.from }) {
			return fault.Invalid("--rename-field: the stream has no field %s", fault.Quote(r.from))
		}
		newNames[r.from] = r.to
	}
	renamed := func(name string) string { return cmp.Or(newNames[name], name) }
	if s.fields == nil { // Fields that are given with flags have their new names already.
		for i := range input.Fields {
			input.Fields[i].Name = renamed(input.Fields[i].Name)
		}
	}
	for _, r := range s.renames {
		i := slices.IndexFunc(input.Fields, func(f client.SchemaFieldInput) bool { return f.Name == r.to })
		if i < 0 {
			return usagef("--rename-field: give the field under its new name, %s, among the other fields", fault.Quote(r.to))
		}
		input.Fields[i].RenamedFrom = &r.from
	}
	if s.primaryKey == nil {
		input.PrimaryKey = mapped(input.PrimaryKey, renamed)
	}
	if s.partitionKey == nil {
		input.PartitionKey = mapped(input.PartitionKey, renamed)
	}
	if w := input.Watermark; s.watermark == nil && w != nil && newNames[w.Name] != "" {
		name := newNames[w.Name]
		delay := strings.TrimPrefix(w.Expression, leadingName.FindString(w.Expression))
		input.Watermark = &client.WatermarkInput{Name: name, Expression: "`" + strings.ReplaceAll(name, "`", "``") + "`" + delay}
	}
	return nil
}

// leadingName matches the field that a watermark's expression starts with.
var leadingName = regexp.MustCompile("^((`[^`]*`)+|[^\\s-]+)")

const day = 24 * time.Hour

func storageFlags(cmd *cobra.Command, retentionSeconds **int64, partitions **int) {
	cmd.Flags().Var(parsedValue{"duration", func(text string) error {
		days, inDays := strings.CutSuffix(text, "d")
		if inDays {
			text = days + "h"
		}
		retention, err := time.ParseDuration(text)
		if err != nil || inDays && strings.ContainsAny(days, "hms") {
			return errors.New("give a length of time with one unit, such as 12h or 30d")
		}
		seconds := retention.Seconds()
		if inDays {
			seconds *= day.Hours()
		}
		*retentionSeconds = new(int64(math.Round(seconds)))
		return nil
	}}, "retention", "how long it keeps records (default 7d)")
	cmd.Flags().Var(parsedValue{"int", func(text string) error {
		count, err := strconv.Atoi(text)
		*partitions = &count
		if err != nil {
			return errors.New("give a whole number")
		}
		return nil
	}}, "partitions", "its number of partitions (default 2)")
}

func addSchema(d *details, s *client.Schema) {
	var fields [][2]string
	for i, f := range s.Fields {
		described := f.Type
		if f.Expression != nil {
			described += " AS " + *f.Expression
		} else if f.Key != nil {
			described += " METADATA FROM '" + *f.Key + "'"
		}
		fields = append(fields, [2]string{strconv.Itoa(i) + "  " + f.Name, described})
	}
	d.section("schema", fields)
	d.addSet("primary key", joined(s.PrimaryKey))
	d.addSet("partition key", joined(s.PartitionKey))
	if s.Watermark != nil {
		d.add("watermark", s.Watermark.Name+" AS "+s.Watermark.Expression)
	}
}
