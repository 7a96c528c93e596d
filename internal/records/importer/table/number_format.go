package table

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/cockroachdb/apd/v3"
	"github.com/xuri/nfp"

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
	hasDay, hasTime bool
	// digitMask is a format such as 00000 or 000-0000, which makes the number a code.
	digitMask string
}

var digitMask = regexp.MustCompile(`^0[0 -]*0$`)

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
	custom := map[int]numberFormat{}
	for _, format := range styles.Custom {
		custom[format.ID] = parseNumberFormat(format.Code)
	}
	for _, style := range styles.Cells {
		format, isCustom := custom[style.ID]
		if !isCustom {
			format = builtInFormat(style.ID)
		}
		w.formats = append(w.formats, format)
	}
	return nil
}

// builtInFormat knows the formats that have only a number, the East Asian and Thai ones among them.
func builtInFormat(id int) numberFormat {
	within := func(first, last int) bool { return first <= id && id <= last }
	return numberFormat{
		hasDay:  within(14, 17) || id == 22 || within(27, 31) || id == 36 || within(50, 58) || within(71, 74) || id == 77 || id == 81,
		hasTime: within(18, 22) || within(32, 35) || within(45, 47) || within(75, 80),
	}
}

func parseNumberFormat(code string) (format numberFormat) {
	if mask := strings.NewReplacer(`\`, "", `"`, "").Replace(code); digitMask.MatchString(mask) {
		return numberFormat{digitMask: mask}
	}
	parser := nfp.NumberFormatParser()
	var hasM bool // A month or, next to hours or seconds, minutes.
	for _, section := range parser.Parse(code[:min(len(code), maxFormatBytes)]) {
		for _, token := range section.Items {
			if token.TType == nfp.TokenTypeDateTimes || token.TType == nfp.TokenTypeElapsedDateTimes {
				letters := strings.ToLower(token.TValue)
				format.hasDay = format.hasDay || strings.ContainsAny(letters, "yd")
				format.hasTime = format.hasTime || strings.ContainsAny(letters, "hs") || token.TType == nfp.TokenTypeElapsedDateTimes
				hasM = hasM || strings.Contains(letters, "m")
			}
		}
	}
	format.hasDay = format.hasDay || hasM && !format.hasTime
	return format
}

// cell reads a stored number by way of decimals alone.
func (f numberFormat) cell(raw string, is1904 bool) Cell {
	plain, err := value.Parse(value.Number, raw)
	if err != nil {
		return faultyCell(raw, err.Error())
	}
	if f.hasDay || f.hasTime {
		return f.serialCell(plain, is1904)
	}
	plain = withoutNoise(plain)
	if f.digitMask != "" && !strings.ContainsAny(plain, "-.") {
		return typedCell(value.Text, fillMask(f.digitMask, plain))
	}
	return typedCell(value.Number, plain)
}

// withoutNoise turns 19.989999999999998 into 19.99. It never changes a whole number.
func withoutNoise(plain string) string {
	whole, _, hasFraction := strings.Cut(strings.TrimPrefix(plain, "-"), ".")
	if !hasFraction {
		return plain
	}
	number, _, _ := apd.NewFromString(plain) // It is canonical.
	if number.NumDigits() <= floatDigits && len(whole) < shownDigits {
		_, _ = apd.BaseContext.WithPrecision(shownDigits).Round(number, number)
	}
	number.Reduce(number)
	return number.Text('f')
}

func fillMask(mask, digits string) string {
	filled := []byte(mask)
	for i := len(filled) - 1; i >= 0 && digits != ""; i-- {
		if filled[i] == '0' {
			filled[i], digits = digits[len(digits)-1], digits[:len(digits)-1]
		}
	}
	return digits + string(filled)
}

// serialCell reads a count of days, to the millisecond: a spreadsheet holds no finer time.
func (f numberFormat) serialCell(plain string, is1904 bool) Cell {
	serial, _, _ := apd.NewFromString(plain) // It is canonical.
	exact := apd.BaseContext.WithPrecision(2 * floatDigits)
	_, _ = exact.Mul(serial, serial, apd.New(millisecondsPerDay, 0))
	_, _ = exact.RoundToIntegralValue(serial, serial)
	total, err := serial.Int64()
	days, clock := total/millisecondsPerDay, time.Duration(total%millisecondsPerDay)*time.Millisecond
	switch {
	case err != nil || total < 0 || days > lastSerial || f.hasDay && !is1904 && (days == 0 || days == phantomLeapDay):
		return faultyCell(plain, "is formatted as a date or time, but stands for none")
	case !f.hasDay:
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
func (f numberFormat) isoCell(text string) Cell {
	instant, err := value.ParseTime(text)
	if err != nil {
		return typedCell(value.Text, text) // A time of day, or a duration.
	}
	return f.timeCell(instant.UTC())
}

func (f numberFormat) timeCell(instant time.Time) Cell {
	if !f.hasTime && instant.Equal(instant.Truncate(24*time.Hour)) {
		return typedCell(value.Date, instant.Format(time.DateOnly))
	}
	return typedCell(value.DateTime, value.OfTime(instant).Text)
}
