package cli

import (
	"fmt"
	"io"
	"iter"
	"strings"
	"text/tabwriter"

	"github.com/sluice/sluice/internal/cli/client"
)

type format string

const (
	formatText format = "TEXT"
	formatJSON format = "JSON"
	formatYAML format = "YAML"
)

var formats = []format{formatText, formatJSON, formatYAML}

// printer writes results to standard output, in the chosen format, and
// everything else to standard error. All text passes through escape.
type printer struct {
	stdout, stderr io.Writer
	format         format
}

// result prints value for programs, or lines for people.
func (p *printer) result(value any, lines ...string) error {
	if p.format != formatText {
		return p.encode(value)
	}
	for _, line := range lines {
		if _, err := fmt.Fprintln(p.stdout, escape(line)); err != nil {
			return err
		}
	}
	return nil
}

// resultf prints value for programs, or one line for people.
func (p *printer) resultf(value any, format string, args ...any) error {
	return p.result(value, fmt.Sprintf(format, args...))
}

func (p *printer) encode(value any) error {
	encoded, err := encodeJSON(value)
	if err == nil && p.format == formatYAML {
		encoded, err = yamlDocument(encoded)
	}
	if err != nil {
		return err
	}
	_, err = p.stdout.Write(encoded)
	return err
}

func (p *printer) notef(format string, args ...any) {
	_, _ = fmt.Fprintln(p.stderr, escape(fmt.Sprintf(format, args...)))
}

func (p *printer) warnf(format string, args ...any) { p.notef("Warning: "+format, args...) }

func (p *printer) errorf(format string, args ...any) {
	for line := range strings.SplitSeq("Error: "+fmt.Sprintf(format, args...), "\n") {
		p.notef("%s", strings.ReplaceAll(line, "\t", "  "))
	}
}

// table says how a list of T looks to people.
type table[T any] struct {
	// empty is the note for a list without items.
	empty  string
	header []string
	row    func(T) []string
}

// alignedRows bounds the rows that are held back to align their columns.
const alignedRows = 1000

// print writes items as they arrive. It reads the header only after the first of them.
func (t *table[T]) print(p *printer, items iter.Seq2[T, error]) error {
	columns := tabwriter.NewWriter(p.stdout, 0, 0, 2, ' ', 0)
	count := 0
	for item, err := range items {
		switch {
		case err != nil:
			_ = columns.Flush() // The rows so far are worth having, and err matters more.
		case p.format != formatText:
			err = p.encode(item)
		default:
			err = t.write(columns, item, count)
		}
		if err != nil {
			return err
		}
		count++
	}
	if count == 0 && p.format == formatText {
		p.notef("%s", t.empty)
	}
	return columns.Flush()
}

func (t *table[T]) write(columns *tabwriter.Writer, item T, index int) error {
	rows := [][]string{t.row(item)}
	if index == 0 {
		rows = [][]string{t.header, rows[0]}
	}
	for _, cells := range rows {
		if _, err := fmt.Fprintln(columns, strings.Join(mapped(cells, escape), "\t")); err != nil {
			return err
		}
	}
	if (index+1)%alignedRows == 0 {
		return columns.Flush()
	}
	return nil
}

// listed turns a list, or the error from fetching it, into the sequence that table.print takes.
func listed[T any](items []T, err error) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		if err != nil {
			yield(*new(T), err)
			return
		}
		for _, item := range items {
			if !yield(item, nil) {
				return
			}
		}
	}
}

// details are the lines that `get` prints: a name, and indented fields under it.
type details []string

// add appends a field.
func (d *details) add(label, value string) { d.indented("  ", label, value) }

// addSet appends a field unless it is empty.
func (d *details) addSet(label, value string) {
	if value != "" {
		d.add(label, value)
	}
}

// section appends a heading with label and value rows under it, unless there are none.
func (d *details) section(heading string, rows [][2]string) {
	if len(rows) > 0 {
		d.add(heading, "")
	}
	for _, row := range rows {
		d.indented("    ", row[0], row[1])
	}
}

func (d *details) indented(indent, label, value string) {
	if value == "" {
		*d = append(*d, indent+label)
		return
	}
	*d = append(*d, fmt.Sprintf("%s%-24s %s", indent, label, value))
}

// reference is the result of a deletion.
type reference struct {
	ID string `json:"id"`
}

// named is what a mutation has created or updated.
type named interface {
	GetId() string
	GetName() string
}

// created prints the result of a mutation, unless that has failed with err. So do updated and deleted.
func (p *printer) created(kind string, thing named, err error) error {
	if err != nil {
		return err
	}
	return p.resultf(thing, "Created %s %s (%s)", kind, thing.GetName(), thing.GetId())
}

func (p *printer) updated(kind string, thing named, err error) error {
	if err != nil {
		return err
	}
	return p.resultf(thing, "Updated %s %q", kind, thing.GetId())
}

func (p *printer) deleted(kind string, deletion client.Deletion, err error) error {
	for _, notice := range deletion.Notices {
		p.warnf("%s", notice)
	}
	if err != nil {
		return err
	}
	id := text(deletion.DeletedId)
	return p.resultf(reference{id}, "Deleted %s %q", kind, id)
}
