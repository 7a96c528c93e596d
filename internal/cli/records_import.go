package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/cli/client"
)

const stdinName = "stdin"

func (a *app) importCommand() *cobra.Command {
	var input client.ImportInput
	cmd := a.newCommand(command{
		use: "import FILE",
		help: `Import a CSV, TSV, JSON, JSON Lines or xlsx file.

Each row becomes the record /Type#origin:key, and each column the vocabulary key
type.Header. The whole file is checked before any of it is stored. FILE may be -
for standard input, with --format.`,
		examples: []string{
			"sluice records import customers.csv --type /Customer --key CustomerId --name LastName",
			"sluice records import customers.csv --type /Customer --key CustomerId --edge SupportRepId=/ServedBy:/Employee",
			"sluice records import invoices.csv --type /Invoice --key InvoiceId --column-type Total=number",
			"sluice records import erp.csv --type /Customer --key CustomerId --vocabulary erp --null N/A --snapshot",
			"sluice records import - --format jsonl --type /Customer --key CustomerId",
		},
		run: func(ctx context.Context, args []string) error { return a.importFile(ctx, args[0], input) },
	})
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&input.EntityType, "type", "", "the records' entity type, such as /Customer (required)")
	flags.StringArrayVar(&input.Key, "key", nil, "the `COLUMN` that identifies a record; repeat it for a composite key (required)")
	optionalFlag(cmd, &input.Name, "name", "the `COLUMN` with the records' names")
	optionalFlag(cmd, &input.Origin, "origin", "the origin in the records' codes (default import)")
	optionalFlag(cmd, &input.Vocabulary, "vocabulary", "the prefix of the keys (default the type in lower case)")
	flags.StringArrayVar(&input.Edges, "edge", nil, "make edges, as `COLUMN=/EdgeType:/FarType[#origin]` (repeatable)")
	flags.StringArrayVar(&input.Forget, "forget", nil, "a `COLUMN` that no longer gives the name or edges (repeatable)")
	flags.StringArrayVar(&input.ColumnTypes, "column-type", nil, "the type of a new key, as `COLUMN=TYPE` (repeatable)")
	flags.StringArrayVar(&input.DateFormats, "date-format", nil, "a date pattern, as `COLUMN=PATTERN`; the first that matches wins (repeatable)")
	flags.StringArrayVar(&input.Nulls, "null", nil, "a `TEXT` that means no value, such as N/A (repeatable)")
	flags.BoolVar(&input.SkipBadRows, "skip-bad-rows", false, "store the good rows and list the others")
	flags.Var(parsedValue{"null", func(word string) error {
		input.NullBadCells = word == "null"
		if !input.NullBadCells {
			return errors.New("the only choice is null")
		}
		return nil
	}}, "bad-cells", "keep a row whose cell does not fit its key, and that key's stored value")
	flags.BoolVar(&input.KeepExisting, "keep-existing", false, "ignore empty cells, instead of removing the stored values")
	flags.BoolVar(&input.Snapshot, "snapshot", false, "take the file as the whole truth for its vocabulary")
	flags.BoolVar(&input.Force, "force", false, "allow a snapshot that lacks more than 10% of the records")
	flags.BoolVar(&input.DryRun, "dry-run", false, "only check the file")
	optionalFlag(cmd, &input.Format, "format", "csv, tsv, json, jsonl or xlsx (default from the file's name)")
	optionalFlag(cmd, &input.Delimiter, "delimiter", "the character between cells, or tab (default from the header)")
	optionalFlag(cmd, &input.Encoding, "encoding", "the encoding of a file that is not UTF-8, such as windows-1252")
	optionalFlag(cmd, &input.Sheet, "sheet", "the sheet of a workbook")
	optionalFlag(cmd, &input.Quotes, "quotes", "enclose or text: what a quote does in CSV and TSV, where that is in doubt")
	optionalFlag(cmd, &input.SummaryRows, "summary-rows", "skip or keep the rows that look like totals, units or footnotes")
	optionalFlag(cmd, &input.Hidden, "hidden", "skip or keep a workbook's hidden rows and columns")
	flags.BoolVar(&input.SavedValues, "saved-values", false, "take a workbook's saved values, even where a cell may show something else")
	flags.Var(parsedValue{"int", func(text string) error {
		row, err := strconv.ParseInt(text, 10, 32)
		if err != nil {
			return errors.New("give a line number")
		}
		input.HeaderRow = new(int(row))
		return nil
	}}, "header-row", "the header's line, from 1 (default the first with the key columns)")
	optionalFlag(cmd, &input.DecimalSeparator, "decimal-separator", "'.' or ',', where numbers would be ambiguous")
	require(cmd, "type", "key")
	completeFlag(cmd, "format", completeWords([]string{"csv", "tsv", "json", "jsonl", "xlsx"}))
	completeFlag(cmd, "quotes", completeWords([]string{"enclose", "text"}))
	completeFlag(cmd, "summary-rows", completeWords([]string{"skip", "keep"}))
	completeFlag(cmd, "hidden", completeWords([]string{"skip", "keep"}))
	completeFlag(cmd, "bad-cells", completeWords([]string{"null"}))
	return cmd
}

func (a *app) importFile(ctx context.Context, path string, input client.ImportInput) error {
	if path == "-" {
		if input.Format == nil {
			return usagef("standard input has no name that shows its format; pass --format")
		}
		return a.runImport(ctx, stdinName, client.Upload{Name: stdinName, Body: a.env.Stdin, Size: -1}, input)
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	upload := client.Upload{Name: filepath.Base(path), Body: file, Size: -1}
	switch {
	case info.IsDir():
		return fault.Invalid("%s is a folder; import its files one at a time", path)
	case info.Mode().IsRegular():
		upload.Size = info.Size()
	}
	return a.runImport(ctx, path, upload, input)
}

func (a *app) runImport(ctx context.Context, path string, upload client.Upload, input client.ImportInput) error {
	bar := newProgress(a.env.Stderr)
	var uploaded func()
	upload.Body, uploaded = bar.reading("Uploading", upload.Body, upload.Size)
	started, err := client.ImportRecords(ctx, a.api, upload, input)
	uploaded()
	if err != nil {
		return err
	}
	id := started.ImportRecords.Import.Id
	ended, err := a.followImport(ctx, id, bar)
	bar.clear()
	if err != nil {
		a.out.notef("The server has the file, and import %s may still be running.", id)
		return err
	}
	return a.reportImport(path, ended, input.DryRun)
}

func (a *app) followImport(ctx context.Context, id string, bar *progress) (current *client.Import, err error) {
	err = poll(ctx, func() (bool, error) {
		found, err := client.GetImport(ctx, a.api, id)
		current = found.RecordImport
		if current == nil {
			return false, cmp.Or(err, notFound("import", id))
		}
		switch current.State {
		case client.ImportStateChecking:
			bar.show("Checking", current.Done, current.Total)
		case client.ImportStateStoring:
			bar.show("Storing", current.Done, current.Total)
		default:
			return true, nil
		}
		return false, nil
	})
	return current, err
}

func (a *app) reportImport(path string, result *client.Import, dryRun bool) error {
	var summary []string
	switch {
	case result.State == client.ImportStateFailed:
	case dryRun:
		summary = []string{fmt.Sprintf("Checked %s of %s: %d would be skipped. Nothing was stored.", counted(result.Rows, "row"), path, result.Skipped)}
	default:
		summary = []string{fmt.Sprintf("Imported %s of %s: %d created, %d updated, %d unchanged, %d deleted, %d skipped",
			counted(result.Rows, "row"), path, result.Created, result.Updated, result.Unchanged, result.Deleted, result.Skipped)}
	}
	if err := a.out.result(result, summary...); err != nil {
		return err
	}
	for _, notice := range result.Notices {
		a.out.notef("Note: %s", notice)
	}
	for _, problem := range result.Problems {
		where := path
		if problem.Line > 0 {
			where += ":" + number(problem.Line)
		}
		if problem.Column != "" {
			where += ": column " + fault.Quote(problem.Column)
		}
		a.out.notef("%s: %s", where, problem.Message)
	}
	if more := result.ProblemCount - int64(len(result.Problems)); more > 0 {
		a.out.notef("%s: and %s", path, counted(more, "more problem"))
	}
	if result.State == client.ImportStateFailed {
		return fmt.Errorf("%s: %s", path, text(result.Error))
	}
	return nil
}
