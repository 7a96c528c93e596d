package table

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/cockroachdb/apd/v3"
	"github.com/xuri/nfp"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
)

const (
	// shownDigits is a spreadsheet's precision. The further digits, up to a float's 17, are noise.
	shownDigits, floatDigits = 15, 17

	millisecondsPerDay = 24 * 60 * 60 * 1000
	// phantomLeapDay is the serial of 29 February 1900, which spreadsheets count though it never was.
	phantomLeapDay = 60
	lastSerial     = 2_958_465 // 31 December 9999.

	maxFormatBytes = 1024 // Spreadsheets allow 255 characters.
)

// numberFormat is what a cell's format says about the meaning of its number.
type numberFormat struct {
	code string
	// hasDate is set for any format that shows a part of a date.
	hasDate, hasDay, hasTime, isDuration bool
	// sections are for positive numbers, negative ones and zero, unless they have conditions.
	sections []section
	// altersText says that a text is shown with other text, or not at all.
	altersText bool
}

// generalFormat shows a value as it is.
var generalFormat numberFormat

func (w *workbook) loadFormats(part string) error {
	type entry struct {
		ID   int    `xml:"numFmtId,attr"`
		Code string `xml:"formatCode,attr"`
	}
	var styles struct {
		Custom []entry `xml:"numFmts>numFmt"`
		Cells  []entry `xml:"cellXfs>xf"`
	}
	if err := w.decodePart(part, &styles); err != nil {
		return err
	}
	byID := map[int]*numberFormat{}
	for _, format := range styles.Custom {
		byID[format.ID] = parseNumberFormat(format.Code)
	}
	for _, style := range styles.Cells {
		if byID[style.ID] == nil {
			byID[style.ID] = builtInFormat(style.ID)
		}
		w.formats = append(w.formats, byID[style.ID])
	}
	return nil
}

// builtInCodes are the formats with only a number that round or scale a value, or show a part of a date.
var builtInCodes = map[int]string{
	1: "0", 2: "0.00", 3: "#,##0", 4: "#,##0.00", 5: "#,##0", 6: "#,##0", 7: "#,##0.00", 8: "#,##0.00", 9: "0%", 10: "0.00%", 17: "mmm-yy",
	37: "#,##0", 38: "#,##0", 39: "#,##0.00", 40: "#,##0.00", 41: "#,##0", 42: "#,##0", 43: "#,##0.00", 44: "#,##0.00", 46: "[h]:mm:ss", 79: "[h]:mm:ss",
}

// builtInFormat knows the formats that have only a number, the East Asian and Thai ones among them.
func builtInFormat(id int) *numberFormat {
	if code, known := builtInCodes[id]; known {
		return parseNumberFormat(code)
	}
	within := func(first, last int) bool { return first <= id && id <= last }
	hasDate := within(14, 16) || id == 22 || within(27, 31) || id == 36 || within(50, 58) || within(71, 74) || id == 77 || id == 81
	return &numberFormat{hasDate: hasDate, hasDay: hasDate, hasTime: within(18, 22) || within(32, 35) || within(45, 47) || within(75, 80)}
}

func parseNumberFormat(code string) *numberFormat {
	format := &numberFormat{code: code}
	parser := nfp.NumberFormatParser()
	var hasM bool // A month or, next to hours or seconds, minutes.
	for _, parsed := range parser.Parse(code[:min(len(code), maxFormatBytes)]) {
		s := parseSection(parsed.Items)
		if parsed.Type == nfp.TokenSectionText {
			format.altersText = !s.showsNumber || strings.ContainsFunc(s.mask, isLetterOrDigit)
			continue
		}
		format.sections = append(format.sections, s)
		for _, token := range parsed.Items {
			if token.TType == nfp.TokenTypeDateTimes || token.TType == nfp.TokenTypeElapsedDateTimes {
				letters := strings.ToLower(token.TValue)
				format.isDuration = format.isDuration || token.TType == nfp.TokenTypeElapsedDateTimes
				format.hasDate = format.hasDate || strings.ContainsAny(letters, "yd")
				format.hasDay = format.hasDay || strings.Contains(letters, "d")
				format.hasTime = format.hasTime || strings.ContainsAny(letters, "hs") || format.isDuration
				hasM = hasM || strings.Contains(letters, "m")
			}
		}
	}
	format.hasDate = format.hasDate || hasM && !format.hasTime
	return format
}

func isLetterOrDigit(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// sectionFor returns the section that shows a number, if there is one.
func (f *numberFormat) sectionFor(plain string) (s section, found bool) {
	switch {
	case len(f.sections) == 0:
		return s, false
	case f.sections[0].operand != nil:
		number, _, _ := apd.NewFromString(plain) // It is canonical.
		i := slices.IndexFunc(f.sections, func(s section) bool { return s.accepts(number) })
		return f.sections[max(i, 0)], i >= 0
	case plain[0] == '-' && len(f.sections) > 1:
		return f.sections[1], true
	case plain == "0" && len(f.sections) > 2:
		return f.sections[2], true
	}
	return f.sections[0], true
}

// misleading is the cell for a value that its format shows as another.
func (f *numberFormat) misleading(text, shown string) Cell {
	return faultyCell(text, fmt.Sprintf("is saved in a cell whose format %s shows %s; give the cell a plain format%s", fault.Quote(f.code), shown, orSavedValues))
}

func (f *numberFormat) textCell(text string, takesSaved bool) Cell {
	if f.altersText && !takesSaved && text != "" {
		return f.misleading(text, "another text")
	}
	return typedCell(value.Text, text)
}

// cell reads a stored number by way of decimals alone. With takesSaved, a misleading format is ignored.
func (f *numberFormat) cell(raw string, is1904, takesSaved bool) Cell {
	plain := raw
	if !value.IsCanonical(value.Number, raw) {
		var err error
		plain, err = value.Parse(value.Number, raw)
		if err != nil {
			return faultyCell(raw, err.Error())
		}
	}
	if f.hasDate || f.hasTime {
		return f.serialCell(plain, is1904, takesSaved)
	}
	plain = withoutNoise(plain, strings.ContainsAny(raw, "eE"))
	cell := typedCell(value.Number, plain)
	s, found := f.sectionFor(plain)
	// Accountants show zero as a dash, or not at all.
	isBlankZero := plain == "0" && !strings.ContainsFunc(s.mask, isLetterOrDigit)
	switch {
	case !found:
	case s.isCode && !strings.ContainsAny(plain, "-."):
		return typedCell(value.Text, s.fill(plain))
	case takesSaved:
	case !s.showsNumber && s.mask != "" && !isBlankZero:
		return f.misleading(plain, fault.Quote(s.mask))
	case !s.showsNumber && !isBlankZero:
		return f.misleading(plain, "nothing")
	case s.isScaled && plain != "0":
		return f.misleading(plain, "it in thousands or millions")
	case s.isPercent:
		cell.marks = markPercent
	case s.rounds(plain):
		cell.marks = markShortened
	}
	return cell
}

// withoutNoise turns 19.989999999999998 into 19.99. It changes a whole number only if that was saved as a float, with an exponent.
func withoutNoise(plain string, hadExponent bool) string {
	whole, fraction, _ := strings.Cut(strings.TrimPrefix(plain, "-"), ".")
	if len(whole)+len(fraction) <= shownDigits {
		return value.TrimScale(plain)
	}
	number, _, _ := apd.NewFromString(plain) // It is canonical.
	number.Reduce(number)
	if number.NumDigits() <= floatDigits && (len(whole) < shownDigits || hadExponent) {
		_, _ = apd.BaseContext.WithPrecision(shownDigits).Round(number, number)
	}
	number.Reduce(number)
	return number.Text('f')
}

// serialCell reads a count of days, to the millisecond: a spreadsheet holds no finer time.
func (f *numberFormat) serialCell(plain string, is1904, takesSaved bool) Cell {
	serial, _, _ := apd.NewFromString(plain) // It is canonical.
	exact := apd.BaseContext.WithPrecision(2 * floatDigits)
	_, _ = exact.Mul(serial, serial, apd.New(millisecondsPerDay, 0))
	_, _ = exact.RoundToIntegralValue(serial, serial)
	total, err := serial.Int64()
	days, clock := total/millisecondsPerDay, time.Duration(total%millisecondsPerDay)*time.Millisecond
	switch {
	case err != nil || total < 0 || days > lastSerial || f.hasDate && !is1904 && (days == 0 || days == phantomLeapDay):
		return faultyCell(plain, "is formatted as a date or time, but stands for none")
	case !f.hasDate && !f.isDuration && days > 0 && takesSaved:
		return typedCell(value.Number, withoutNoise(plain, false))
	case !f.hasDate && !f.isDuration && days > 0:
		return faultyCell(plain, "is a day or more, of which the cell shows only the time of day; format it as a date and time or as [h]:mm"+orSavedValues)
	case !f.hasDate:
		return typedCell(value.Text, fmt.Sprintf("%02d:%s", total/(millisecondsPerDay/24), time.Time{}.Add(clock).Format("04:05.999")))
	}
	epoch := time.Date(1899, time.December, 30, 0, 0, 0, 0, time.UTC)
	if is1904 {
		epoch = time.Date(1904, time.January, 1, 0, 0, 0, 0, time.UTC)
	} else if days < phantomLeapDay {
		days++
	}
	return f.timeCell(epoch.AddDate(0, 0, int(days)).Add(clock))
}

// isoCell reads a date as strict workbooks store it.
func (f *numberFormat) isoCell(text string) Cell {
	instant, err := value.ParseTime(text)
	if err != nil {
		return typedCell(value.Text, text) // A time of day, or a duration.
	}
	return f.timeCell(instant.UTC())
}

func (f *numberFormat) timeCell(instant time.Time) Cell {
	cell := typedCell(value.DateTime, value.OfTime(instant).Text)
	isMidnight := instant.Equal(instant.Truncate(24 * time.Hour))
	if !f.hasTime && isMidnight {
		cell = typedCell(value.Date, instant.Format(time.DateOnly))
	}
	if f.hasDate && (!f.hasDay || !f.hasTime && !isMidnight) {
		cell.marks = markShortened
	}
	return cell
}
