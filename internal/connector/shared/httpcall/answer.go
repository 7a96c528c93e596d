package httpcall

import (
	"cmp"
	"encoding/base64"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/sluice/sluice/internal/base/value"
)

const maxQuoted = 500

// RetryAfter returns the wait that an answer asks for, in seconds or as a date, or 0.
func RetryAfter(header http.Header) time.Duration {
	text := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(text, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	until, err := http.ParseTime(text)
	if err != nil {
		return 0
	}
	// Measure from the response's own Date, since the other server's clock may differ from ours.
	now, err := http.ParseTime(header.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	return max(0, until.Sub(now))
}

// Basic returns the Authorization header for a user and password.
func Basic(user, password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
}

// Quoter makes a server's response safe to quote in an error. Responses often repeat the request, secrets included.
type Quoter struct{ secrets *strings.Replacer }

// NewQuoter hides the secrets, also as a URL or JSON would spell them.
func NewQuoter(secrets ...string) Quoter {
	var spellings []string
	for _, secret := range secrets {
		if secret != "" {
			inJSON := value.AppendJSONString(nil, secret)
			spellings = append(spellings, secret, url.QueryEscape(secret), string(inJSON[1:len(inJSON)-1]))
		}
	}
	// Longest first, as one secret may start with another.
	slices.SortFunc(spellings, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, spelling := range spellings {
		pairs = append(pairs, spelling, "***")
	}
	return Quoter{strings.NewReplacer(pairs...)}
}

// Quote returns text as one short line without secrets.
func (q Quoter) Quote(text string) string {
	words := strings.FieldsFunc(q.secrets.Replace(text), func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	line := []rune(strings.Join(words, " "))
	if len(line) > maxQuoted {
		line = append(line[:maxQuoted], '…')
	}
	return string(line)
}
