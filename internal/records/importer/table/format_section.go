package table

import (
	"cmp"
	"strings"
	"unicode"

	"github.com/cockroachdb/apd/v3"
	"github.com/xuri/nfp"
)

// digitPlaces stand for a mask's digits, as its literal text may have any printable character.
const (
	paddedDigit   = '\x00'
	optionalDigit = '\x01'
)

// section is the part of a number format that applies to some numbers: the positive ones, say.
type section struct {
	// operator and operand are its condition, if it has one.
	operator string
	operand  *apd.Decimal

	// mask has a place for each digit, and the literal text around them.
	mask string
	// showsNumber is false if the section shows only its text.
	showsNumber bool
	// isQuantity says that it has a decimal point, grouping, a currency or the like, which no code has.
	isQuantity bool
	// isScaled says that it shows thousands or millions.
	isPercent, isScaled bool
	// decimals is how many it shows, or -1 if that is not fixed.
	decimals int
	isCode   bool
}

func parseSection(tokens []nfp.Token) (s section) {
	var inFraction, isFree bool
	for _, token := range tokens {
		switch token.TType {
		case nfp.TokenTypeCondition:
			if len(token.Parts) == 2 {
				s.operator = token.Parts[0].Token.TValue
				s.operand, _, _ = apd.NewFromString(token.Parts[1].Token.TValue) // Without one, the section has no condition.
			}
		case nfp.TokenTypeZeroPlaceHolder, nfp.TokenTypeHashPlaceHolder, nfp.TokenTypeDigitalPlaceHolder:
			place := optionalDigit
			if token.TType == nfp.TokenTypeZeroPlaceHolder {
				place = paddedDigit
			}
			s.mask += strings.Repeat(string(place), len(token.TValue))
			s.showsNumber, s.isScaled = true, false
			if inFraction {
				s.decimals += len(token.TValue)
			}
		case nfp.TokenTypeLiteral:
			s.mask += token.TValue
		case nfp.TokenTypeDecimalPoint:
			s.isQuantity, inFraction = true, true
		case nfp.TokenTypeThousandsSeparator:
			s.isQuantity, s.isScaled = true, s.showsNumber // Unless more digits follow.
		case nfp.TokenTypePercent:
			s.isQuantity, s.isPercent = true, true
		case nfp.TokenTypeCurrencyLanguage:
			s.isQuantity = s.isQuantity || !strings.HasPrefix(token.TValue, "[$-")
		case nfp.TokenTypeGeneral, nfp.TokenTypeExponential, nfp.TokenTypeFraction, nfp.TokenTypeTextPlaceHolder:
			s.showsNumber, s.isQuantity, isFree = true, true, true
		}
	}
	if isFree || !s.showsNumber {
		s.decimals = -1
	}
	s.isCode = s.showsNumber && !s.isQuantity && isCodeMask(s.mask)
	return s
}

// isCodeMask knows 00000, 000-0000, (###) ###-#### and "INV-"0 from the formats of amounts, such as # ##0 and 0" kg".
func isCodeMask(mask string) bool {
	const places = string(paddedDigit) + string(optionalDigit)
	first, last := strings.IndexAny(mask, places), strings.LastIndexAny(mask, places)
	prefix, body, suffix := mask[:first], mask[first:last+1], mask[last+1:]
	isPadded := strings.Count(body, string(paddedDigit)) > 1
	hasSeparators := strings.Trim(strings.Map(func(r rune) rune {
		if r == paddedDigit || r == optionalDigit || r == '\'' || unicode.IsSpace(r) {
			return -1
		}
		return r
	}, body), ".,") != ""
	isAmount := strings.ContainsFunc(prefix+suffix, func(r rune) bool { return unicode.Is(unicode.Sc, r) || r == '%' }) || strings.HasPrefix(suffix, " ") && suffix != " "
	hasCodePrefix := len(prefix) > 1 && strings.ContainsAny(prefix[len(prefix)-1:], "-/#_") || strings.ContainsAny(prefix, digits)
	return !isAmount && (isPadded || hasSeparators || hasCodePrefix)
}

func (s section) accepts(number *apd.Decimal) bool {
	if s.operand == nil {
		return true
	}
	wanted := [...]string{"<", "=", ">"}[cmp.Compare(number.Cmp(s.operand), 0)+1]
	return strings.Contains(s.operator, wanted)
}

// fill shows a whole number's digits in the mask. The first place takes those that have no other.
func (s section) fill(number string) string {
	first := strings.IndexAny(s.mask, string(paddedDigit)+string(optionalDigit))
	var shown string
	for i := len(s.mask) - 1; i >= first; i-- {
		switch place := s.mask[i]; {
		case place != paddedDigit && place != optionalDigit:
			shown = s.mask[i:i+1] + shown
		case number != "":
			shown, number = number[len(number)-1:]+shown, number[:len(number)-1]
		case place == paddedDigit:
			shown = "0" + shown
		}
	}
	return strings.TrimSpace(s.mask[:first] + number + shown)
}

// rounds reports whether the section shows fewer decimals than a number has.
func (s section) rounds(plain string) bool {
	_, fraction, _ := strings.Cut(plain, ".")
	return s.decimals >= 0 && len(fraction) > s.decimals
}
