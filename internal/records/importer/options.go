package importer

// Options say how to read a file and which records to make of it. Columns are
// named by their headers, in any letter case.
type Options struct {
	EntityType string
	// Origin is "import" by default.
	Origin string
	// Vocabulary is by default the type's last segment in lower case: /Customer gives customer.
	Vocabulary string
	// Key lists the columns that identify a record. Several make a composite key.
	Key []string
	// Name is the column of the record's name.
	Name string

	// Format is csv, tsv, json, jsonl or xlsx; by default the file's extension.
	Format string
	// Delimiter is one character, or "tab". Encoding is a name such as windows-1252.
	Delimiter, Encoding, Sheet string
	// Quotes is "enclose" or "text". SummaryRows and Hidden are "skip" or "keep". Without them, doubtful cases are refused.
	Quotes, SummaryRows, Hidden string
	// SavedValues takes a workbook's saved values even where a cell may show something else.
	SavedValues bool
	// DecimalSeparator is "." or ",".
	DecimalSeparator string
	// HeaderRow is the header's line, from 1. With 0 it is the first row that holds the key columns.
	HeaderRow int

	// ColumnTypes are COLUMN=type, DateFormats are COLUMN=PATTERN, and Edges are COLUMN=/EdgeType:/FarType[#origin].
	ColumnTypes, DateFormats, Edges []string
	// Forget lists columns that no longer give the name or edges.
	Forget []string
	// Nulls are the texts that count as an empty cell.
	Nulls []string

	// SkipBadRows stores the rows without problems.
	SkipBadRows bool
	// NullBadCells reports a cell that does not fit its key, and leaves that key's stored value as it is.
	NullBadCells bool
	// KeepExisting ignores empty cells.
	KeepExisting bool
	// Snapshot takes the file as the whole truth for its vocabulary, and Force lets it lack over 10% of the records.
	Snapshot, Force bool
	// DryRun only checks.
	DryRun bool
}
