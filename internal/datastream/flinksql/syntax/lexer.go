package syntax

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/base/fault"
)

type tokenKind int

const (
	endToken tokenKind = iota
	wordToken
	quotedToken // A name in backticks.
	stringToken
	bytesToken
	numberToken
	symbolToken
)

type token struct {
	Pos
	kind tokenKind
	// raw is as written, and text without quotes and escapes.
	raw, text string
	// key is what the grammar matches: a word in upper case, or a symbol.
	key string
}

var (
	numberStart   = regexp.MustCompile(`^(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?`)
	hexPairs      = regexp.MustCompile(`^([0-9a-fA-F]{2})*$`)
	unicodeEscape = regexp.MustCompile(`\\\\|(\\[0-9a-fA-F]{4})+|\\\+[0-9a-fA-F]{6}|\\`)
	symbols       = strings.Fields("<> != <= >= || => :: ( ) [ ] , . ; : + - * / % = < >")
)

type lexer struct {
	rest string
	pos  Pos
}

// scan splits sql into tokens, the last of which is the end.
func scan(sql string) []token {
	l := lexer{rest: strings.TrimPrefix(sql, "\ufeff"), pos: Pos{1, 1}}
	if len(sql) > MaxLength {
		exceed(l.pos, "the SQL has %d bytes, and the limit is %d", len(sql), MaxLength)
	}
	l.checkText()
	var tokens []token
	for {
		l.skipSpace()
		t := l.next()
		tokens = append(tokens, t)
		if t.kind == endToken {
			return tokens
		}
	}
}

func (l *lexer) checkText() {
	for i, r := range l.rest {
		if r == 0 || r == utf8.RuneError && !strings.HasPrefix(l.rest[i:], "\ufffd") {
			l.take(i)
			fail(l.pos, "the SQL must be UTF-8 text without NUL characters")
		}
	}
}

func (l *lexer) take(bytes int) string {
	taken := l.rest[:bytes]
	for _, r := range taken {
		l.pos.Column++
		if r == '\n' {
			l.pos = Pos{l.pos.Line + 1, 1}
		}
	}
	l.rest = l.rest[bytes:]
	return taken
}

// span counts the bytes of the leading characters that pass a test.
func (l *lexer) span(test func(rune) bool) int {
	return len(l.rest) - len(strings.TrimLeftFunc(l.rest, test))
}

func (l *lexer) skipSpace() {
	for {
		l.take(l.span(unicode.IsSpace))
		switch l.rest[:min(2, len(l.rest))] {
		case "--", "//":
			l.take(l.span(func(r rune) bool { return r != '\n' && r != '\r' }))
		case "/*":
			if strings.HasPrefix(l.rest, "/*+") {
				fail(l.pos, "a hint (/*+ … */) is not supported; remove it")
			}
			end := strings.Index(l.rest[2:], "*/")
			if end < 0 {
				fail(l.pos, "this comment is not closed; end it with */")
			}
			l.take(end + 4)
		default:
			return
		}
	}
}

func (l *lexer) next() token {
	t, start := token{Pos: l.pos}, l.rest
	first, _ := utf8.DecodeRuneInString(l.rest)
	switch prefix := strings.ToUpper(l.rest[:min(3, len(l.rest))]); {
	case l.rest == "":
	case first == '\'':
		t.kind, t.text = stringToken, l.quoted("text")
	case first == '`':
		t.kind, t.text = quotedToken, l.quoted("name")
		if t.text == "" {
			fail(t, "a name cannot be empty")
		}
	case strings.HasPrefix(prefix, "X'"):
		l.take(1)
		t.kind, t.text = bytesToken, l.quoted("text")
		if !hexPairs.MatchString(t.text) {
			fail(t, "X'…' holds pairs of hexadecimal digits")
		}
	case prefix == "U&'":
		l.take(2)
		t.kind, t.text = stringToken, unescape(t, l.quoted("text"))
	case strings.HasPrefix(prefix, "E'"):
		fail(t, `E'…' is not supported; write a line break as U&'\000A'`)
	case startsWord(first):
		t.kind, t.text = wordToken, l.take(l.span(continuesWord))
		t.key = strings.Map(upperASCII, t.text)
	case numberStart.MatchString(l.rest[:min(2, len(l.rest))]):
		t.kind, t.text = numberToken, l.take(len(numberStart.FindString(l.rest)))
		if tail := l.take(l.span(continuesWord)); tail != "" {
			fail(t, "%s is not a number; put a name that starts with a digit in `backticks`", fault.Quote(t.text+tail))
		}
	default:
		t.kind, t.key = symbolToken, l.symbol(first)
	}
	t.raw = start[:len(start)-len(l.rest)]
	return t
}

func startsWord(r rune) bool { return r == '_' || r == '$' || unicode.IsLetter(r) }

func continuesWord(r rune) bool { return startsWord(r) || unicode.IsDigit(r) || unicode.IsMark(r) }

// upperASCII leaves other letters alone, as some of them would turn a name into a keyword.
func upperASCII(r rune) rune {
	if r < utf8.RuneSelf {
		return unicode.ToUpper(r)
	}
	return r
}

func (l *lexer) symbol(first rune) string {
	for _, symbol := range symbols {
		if strings.HasPrefix(l.rest, symbol) {
			return l.take(len(symbol))
		}
	}
	switch first {
	case '"':
		fail(l.pos, "double quotes mean nothing here; put a name in `backticks` and text in 'single quotes'")
	case '‘', '’', '“', '”', '„', '´':
		fail(l.pos, "%c is a typographic quote; type ' around text and ` around a name", first)
	}
	fail(l.pos, "unexpected character %q", first)
	return ""
}

// quoted reads up to the twin of the next character. Two in a row stand for one.
func (l *lexer) quoted(what string) string {
	quote := l.rest[:1]
	for end := 1; ; end++ {
		next := strings.Index(l.rest[end:], quote)
		if next < 0 {
			fail(l.pos, "this %s is not closed; end it with %s", what, quote)
		}
		end += next + 1
		if !strings.HasPrefix(l.rest[end:], quote) {
			return strings.ReplaceAll(l.take(end)[1:end-1], quote+quote, quote)
		}
	}
}

// unescape reads the \XXXX and \+XXXXXX of U&'…'.
func unescape(at Node, text string) string {
	return unicodeEscape.ReplaceAllStringFunc(text, func(escape string) string {
		if escape == `\\` {
			return `\`
		}
		var units []uint16
		for digits := range strings.SplitSeq(escape[1:], `\`) {
			code, err := strconv.ParseInt(digits, 16, 32)
			if err != nil || code == 0 || code > unicode.MaxRune {
				fail(at, `in U&'…' a backslash starts a character other than NUL, such as \00E9; write \\ for a backslash`)
			}
			if utf16.IsSurrogate(rune(code)) {
				units = append(units, uint16(code))
			} else {
				units = utf16.AppendRune(units, rune(code))
			}
		}
		return string(utf16.Decode(units))
	})
}
