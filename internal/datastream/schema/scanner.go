package schema

import (
	"strconv"
	"strings"
	"unicode"

	"github.com/sluice/sluice/internal/base/fault"
)

// scanner reads the words and marks of a type's text. After its first error it
// accepts nothing more, so a caller need only look at err in the end.
type scanner struct {
	text string
	at   int
	err  error
}

func (s *scanner) fail(err error) {
	if s.err == nil {
		s.err = err
	}
}

// rest is the text from the next token on.
func (s *scanner) rest() string {
	return strings.TrimLeftFunc(s.text[s.at:], unicode.IsSpace)
}

// skip moves past the first length bytes of rest.
func (s *scanner) skip(length int) {
	s.at = len(s.text) - len(s.rest()) + length
}

func (s *scanner) limitLength(length int) {
	if length > MaxTypeBytes {
		s.fail(fault.Limit("the text of a type can have at most %d bytes", MaxTypeBytes))
	}
}

// wordLength measures the letters, digits and underscores that text starts with.
func wordLength(text string) int {
	return len(text) - len(strings.TrimLeftFunc(text, func(r rune) bool {
		return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r)
	}))
}

// accept moves past the given words and marks if all of them come next.
func (s *scanner) accept(tokens ...string) bool {
	s.limitLength(s.at)
	start := s.at
	for _, token := range tokens {
		rest := s.rest()
		if s.err != nil || rest == "" || !strings.EqualFold(rest[:max(1, wordLength(rest))], token) {
			s.at = start
			return false
		}
		s.skip(max(1, wordLength(rest)))
	}
	return true
}

func (s *scanner) expect(token string) {
	if !s.accept(token) {
		s.expected(strconv.Quote(token))
	}
}

func (s *scanner) expectEnd() {
	if s.rest() != "" {
		s.expected("the end of the type")
	}
}

func (s *scanner) expected(what string) {
	if s.err != nil {
		return
	}
	found := "nothing"
	if rest := s.rest(); rest != "" {
		found = fault.Quote(rest)
	}
	s.fail(fault.Invalid("expected %s, but found %s", what, found))
}

func (s *scanner) word(what string) string {
	rest := s.rest()
	word := rest[:wordLength(rest)]
	if word == "" {
		s.expected(what)
	}
	s.skip(len(word))
	return word
}

func (s *scanner) number(what string, least, most int) int {
	n, err := strconv.Atoi(s.word(what))
	if err != nil || n < least || n > most {
		s.fail(fault.Invalid("%s must be from %d to %d", what, least, most))
	}
	return n
}

// quoted reads text between two marks, in which a doubled mark stands for one.
func (s *scanner) quoted(mark string) (text string, found bool) {
	if !s.accept(mark) {
		return "", false
	}
	for start := s.at; ; s.at++ {
		length := strings.Index(s.text[s.at:], mark)
		if length < 0 {
			s.fail(fault.Invalid("the type has a %s that is not closed", mark))
			return "", true
		}
		s.at += length + 1
		if !strings.HasPrefix(s.text[s.at:], mark) {
			return strings.ReplaceAll(s.text[start:s.at-1], mark+mark, mark), true
		}
	}
}
