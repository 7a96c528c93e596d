package importer

import (
	"cmp"
	"errors"
	"strings"

	"github.com/sluice/sluice/internal/base/datepattern"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/records/field"
	"github.com/sluice/sluice/internal/records/importer/table"
	"github.com/sluice/sluice/internal/records/spelling"
)

// plan is Options, checked and with the defaults filled in.
type plan struct {
	Options
	reading table.Options
	catalog *field.Catalog
	// rules has an entry for each column that an option names, by folded name.
	rules map[string]*rule
	// named has the same entries, in the order of the options.
	named   []*rule
	nulls   map[string]bool
	decimal byte
}

// rule is what the options say about one column.
type rule struct {
	column string
	// keyPart is the column's number in the key, from 1.
	keyPart  int
	isName   bool
	dataType value.Type
	patterns []*datepattern.Pattern
	edges    []field.EdgeRule
}

func newPlan(fileName string, opts Options, catalog *field.Catalog) (*plan, error) {
	p := &plan{Options: opts, catalog: catalog, rules: map[string]*rule{}, nulls: map[string]bool{}}
	if err := p.readIdentity(); err != nil {
		return nil, err
	}
	for _, text := range opts.Nulls {
		p.nulls[strings.TrimSpace(text)] = true
	}
	if opts.Name != "" {
		p.rule(opts.Name).isName = true
	}
	return p, errors.Join(
		p.readKey(),
		p.readForget(),
		p.readFormat(fileName),
		p.readEach("columnTypes", opts.ColumnTypes, "COLUMN=type", p.readColumnType),
		p.readEach("dateFormats", opts.DateFormats, "COLUMN=PATTERN", p.readDateFormat),
		p.readEach("edges", opts.Edges, "COLUMN=/EdgeType:/FarType", p.readEdge),
	)
}

func (p *plan) rule(column string) *rule {
	folded := table.Fold(column)
	if p.rules[folded] == nil {
		p.rules[folded] = &rule{column: strings.TrimSpace(column)}
		p.named = append(p.named, p.rules[folded])
	}
	return p.rules[folded]
}

func (p *plan) keyName(column string) string { return p.Vocabulary + "." + column }

func (p *plan) readIdentity() error {
	naming, err := field.NewNaming(p.EntityType, p.Origin, p.Vocabulary)
	p.EntityType, p.Origin, p.Vocabulary = naming.EntityType, naming.Origin, naming.Vocabulary
	for _, e := range fault.List(err) {
		if e.Path[0] == "vocabulary" {
			e.Message += ", with --vocabulary"
		}
	}
	return err
}

func (p *plan) readKey() error {
	if len(p.Key) == 0 {
		return fault.At(fault.Invalid("name the column that identifies a record with --key"), "key")
	}
	for i, column := range p.Key {
		r := p.rule(column)
		if r.column == "" || r.keyPart != 0 {
			return fault.At(fault.Invalid("the key column %s is empty or given twice", fault.Quote(column)), "key", i)
		}
		r.keyPart = i + 1
	}
	return nil
}

func (p *plan) readForget() error {
	for i, column := range p.Forget {
		if _, known := p.catalog.Find(p.keyName(strings.TrimSpace(column))); !known {
			return fault.At(fault.NotFound("there is no key %s to forget", fault.Quote(p.keyName(column))), "forget", i)
		}
	}
	return nil
}

func (p *plan) readFormat(fileName string) error {
	p.reading = table.Options{Key: p.Key, HeaderRow: int64(p.HeaderRow), Sheet: p.Sheet, SavedValues: p.SavedValues, Cache: &table.Cache{}}
	var formatErr, encodingErr, delimiterErr, headerErr, decimalErr error
	p.reading.Format, formatErr = table.ParseFormat(p.Format, fileName)
	p.reading.Encoding, encodingErr = table.ParseEncoding(p.Encoding)
	p.reading.Delimiter, delimiterErr = table.ParseDelimiter(p.Delimiter)
	if p.HeaderRow < 0 {
		headerErr = fault.Invalid("rows count from 1")
	}
	p.decimal, decimalErr = spelling.ParseDecimalSeparator(p.DecimalSeparator)
	return errors.Join(fault.At(formatErr, "format"), fault.At(encodingErr, "encoding"), fault.At(delimiterErr, "delimiter"),
		fault.At(headerErr, "headerRow"), fault.At(decimalErr, "decimalSeparator"), p.readChoices())
}

func (p *plan) readChoices() error {
	var quotesErr, summaryErr, hiddenErr error
	p.reading.Quotes, quotesErr = oneOf(p.Quotes, table.QuotesEnclose, table.QuotesText)
	p.reading.SummaryRows, summaryErr = oneOf(p.SummaryRows, table.Skip, table.Keep)
	p.reading.Hidden, hiddenErr = oneOf(p.Hidden, table.Skip, table.Keep)
	if p.reading.Hidden == table.Skip && p.Snapshot {
		hiddenErr = fault.Invalid("a snapshot would remove the values that the sheet only hides; pass --hidden keep, or delete those rows and columns from the sheet")
	}
	return errors.Join(fault.At(quotesErr, "quotes"), fault.At(summaryErr, "summaryRows"), fault.At(hiddenErr, "hidden"))
}

// oneOf reads an option that is empty or one of two words.
func oneOf[S ~string](text string, first, second S) (S, error) {
	word := S(strings.ToLower(text))
	if word != "" && word != first && word != second {
		return "", fault.Invalid("%s is neither %s nor %s", fault.Quote(text), first, second)
	}
	return word, nil
}

// readEach reads the COLUMN=SETTING items of one option. A header may hold an equals sign.
func (p *plan) readEach(option string, items []string, shape string, read func(r *rule, setting string) error) error {
	var faults []error
	for i, item := range items {
		equals := strings.LastIndex(item, "=")
		if equals < 0 || strings.TrimSpace(item[:equals]) == "" {
			faults = append(faults, fault.At(fault.Invalid("write %s as %s", fault.Quote(item), shape), option, i))
			continue
		}
		faults = append(faults, fault.At(read(p.rule(item[:equals]), item[equals+1:]), option, i))
	}
	return errors.Join(faults...)
}

func (p *plan) readColumnType(r *rule, name string) error {
	t, err := value.ParseType(name)
	if err != nil {
		return err
	}
	if r.dataType != "" && r.dataType != t {
		return fault.Invalid("column %s is given two types, %s and %s", fault.Quote(r.column), r.dataType, t)
	}
	r.dataType = t
	if known, ok := p.catalog.Find(p.keyName(r.column)); ok && known.Type != t {
		return wrongType(known, t)
	}
	return nil
}

func wrongType(known field.Field, wanted value.Type) error {
	return fault.Conflict("key %s has type %s, not %s; to change it, run: %s", known.Name, known.Type, wanted, setTypeCommand(known.Name, wanted))
}

func setTypeCommand(key string, t value.Type) string {
	return "sluice vocabulary set-type " + shellWord(key) + " " + string(t)
}

// shellWord makes a text safe to paste into a shell, whatever the header in it was.
func shellWord(text string) string {
	if strings.Trim(strings.ToLower(text), "abcdefghijklmnopqrstuvwxyz0123456789._-=/:#") == "" && !strings.HasPrefix(text, "#") {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

func (p *plan) readDateFormat(r *rule, source string) error {
	pattern, err := spelling.ParseDatePattern(source)
	if err != nil {
		return err
	}
	r.patterns = append(r.patterns, pattern)
	known, isKnown := p.catalog.Find(p.keyName(r.column))
	switch t := cmp.Or(known.Type, r.dataType); {
	case t == "" || t == value.Date || t == value.DateTime:
		return nil
	case isKnown:
		return wrongType(known, r.patternType())
	}
	return fault.Invalid("column %s has a date format, so its type must be date or datetime", fault.Quote(r.column))
}

// patternType is the type that the column's date formats imply, if it has any.
func (r *rule) patternType() (t value.Type) {
	for _, pattern := range r.patterns {
		if pattern.HasTime() {
			return value.DateTime
		}
		t = value.Date
	}
	return t
}

func (p *plan) readEdge(r *rule, setting string) error {
	edge, err := field.ParseEdgeRule(setting, p.Origin)
	r.edges = append(r.edges, edge)
	return err
}
