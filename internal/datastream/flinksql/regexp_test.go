package flinksql_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/testing/pgtest"
)

// Go's regexp takes the match that Java's does, so it can judge the translation.
func TestExtractAgreesWithBacktrackingOnSequences(t *testing.T) {
	t.Parallel()
	pool := pgtest.NewPool(t)
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	sequence := func(most int) (pattern string) {
		for range random.IntN(most + 1) {
			pattern += pick("a", "b", ".", "[ab]", `\W`) + pick("", "", "*", "+", "?", "*?", "+?", "{1,2}", "{1,3}?")
		}
		return pattern
	}
	for range 600 {
		pattern, subject, group := sequence(2)+"("+sequence(3)+")"+sequence(2), "", random.IntN(2)
		for range 10 {
			subject += pick("a", "b", ",")
		}
		want := null
		if match := regexp.MustCompile(pattern).FindStringSubmatch(subject); match != nil {
			want = match[group]
		}
		r := record{{"s", "STRING", subject}}
		source := fmt.Sprintf("REGEXP_EXTRACT(s, '%s', %d)", pattern, group)
		e := r.compile(t, source)
		got, _ := r.evaluate(t, pool, e)
		if want != got {
			t.Errorf("%s of %s: %q, want %q; %s", source, subject, got, want, e.SQL)
		}
	}
}

func TestRegularExpressionsHaveJavasMeaning(t *testing.T) {
	t.Parallel()
	record{{"lines", "STRING", "one\ntwo\n"}}.expect(t, pgtest.NewPool(t), map[string]string{
		`REGEXP(lines, 'one.two')`:                             "false",
		`REGEXP(lines, '(?s)one.two$')`:                        "true",
		`REGEXP(lines, 'two\z')`:                               "false",
		`REGEXP_COUNT(lines, '(?m)^\w+$')`:                     "2",
		`REGEXP_COUNT(lines, '\R')`:                            "2",
		`REGEXP('é', '\w')`:                                    "false",
		`REGEXP('é', '^\p{L}\P{Alpha}?$')`:                     "true",
		`REGEXP('é🏭', '^\u00e9\x{1F3ED}$')`:                    "true",
		`REGEXP('a.b', '^\Qa.b\E$') AND REGEXP(']', '^[]a]$')`: "true",
		`REGEXP('a', '[^\s\S]')`:                               "false",
		`REGEXP('a b', '\bb\b') AND NOT REGEXP('ab', '\bb')`:   "true",
		`REGEXP('***=', '\*{3}=')`:                             "true",
		`REGEXP_EXTRACT('$5 €7', '(?<=€)\d')`:                  "7",
		`REGEXP_EXTRACT('k: a, b, c', '\w+: (.*?),', 1)`:       "a",
		`REGEXP_EXTRACT('b', '(a)?b', 1)`:                      null,
		`REGEXP_EXTRACT('ab', '(?<first>a)(b)', 2)`:            "b",
		`REGEXP_REPLACE('<a>x<b>', '<.*?>', '')`:               "x",
		`REGEXP_REPLACE('ab', '(a)', '$1\1\&')`:                `$1\1\&b`,
		`REGEXP_EXTRACT_ALL('a1b22', '\d+', 0)`:                `["1", "22"]`,
	})
}

func TestGrokReadsAccessLogs(t *testing.T) {
	t.Parallel()
	pool := pgtest.NewPool(t)
	for name, c := range map[string]struct{ line, pattern, want string }{
		"Envoy": {
			envoyLine, envoyPattern,
			`{"timestamp": "2026-03-01T08:30:00Z", "method": "POST", "path": "/products/3", "protocol": "HTTP/1.1", "code": "500", "flags": "UF,URX",
			"received": "154", "sent": "0", "duration": "226", "upstream_time": "-", "forwarded_for": "10.0.35.28",
			"agent": "Mozilla/5.0 (X11; Linux) Gecko", "request_id": "cc21d9b0", "authority": "shop", "upstream": "tcp://10.0.2.1:80"}`,
		},
		"Apache": {
			`203.0.113.9 - ann@example.com [01/Mar/2026:08:30:00 -0700] "GET /a?b=1 HTTP/1.0" 200 2326 "http://example.com/" "curl \"8\""`,
			"%{COMBINEDAPACHELOG}",
			`{"clientip": "203.0.113.9", "ident": "-", "auth": "ann@example.com", "timestamp": "01/Mar/2026:08:30:00 -0700", "verb": "GET",
			"request": "/a?b=1", "httpversion": "1.0", "response": "200", "bytes": "2326", "referrer": "\"http://example.com/\"", "agent": "\"curl \\\"8\\\"\""}`,
		},
		"Apache, with a request that is not HTTP": {
			`2001:db8::7 - - [01/Mar/2026:08:30:00 +0000] "-" 408 -`, "%{COMMONAPACHELOG}",
			`{"clientip": "2001:db8::7", "ident": "-", "auth": "-", "timestamp": "01/Mar/2026:08:30:00 +0000", "rawrequest": "-", "response": "408"}`,
		},
		"syslog": {
			"Mar  1 08:30:00 db1 sshd[42]: WARN from 10.1.2.3 port 22", "%{SYSLOGBASE} %{LOGLEVEL:[log][level]} %{DATA} %{IP:ip} (?<rest>.*)",
			`{"timestamp": "Mar  1 08:30:00", "logsource": "db1", "program": "sshd", "pid": "42", "[log][level]": "WARN", "ip": "10.1.2.3", "rest": "port 22"}`,
		},
		"no match": {"nothing", "%{INT:n:int}", `{}`},
	} {
		t.Run(name, func(t *testing.T) {
			r := record{{"line", "STRING", c.line}}
			got, _ := r.evaluate(t, pool, r.compile(t, "grok(line, '"+c.pattern+"')"))
			require.JSONEq(t, c.want, got)
		})
	}
}

const (
	envoyLine = `[2026-03-01T08:30:00Z] "POST /products/3 HTTP/1.1" 500 UF,URX 154 0 226 - "10.0.35.28" ` +
		`"Mozilla/5.0 (X11; Linux) Gecko" "cc21d9b0" "shop" "tcp://10.0.2.1:80"`
	envoyPattern = `\[%{TIMESTAMP_ISO8601:timestamp}\] "%{DATA:method} %{DATA:path} %{DATA:protocol}" %{DATA:code} %{DATA:flags} ` +
		`%{NUMBER:received} %{NUMBER:sent} %{NUMBER:duration} %{DATA:upstream_time} "%{DATA:forwarded_for}" "%{DATA:agent}" ` +
		`"%{DATA:request_id}" "%{DATA:authority}" "%{DATA:upstream}"`
)

func TestGrokPatternsMatchTheirKind(t *testing.T) {
	t.Parallel()
	results := map[string]string{}
	for names, text := range map[string]string{
		"WORD NOTSPACE USER USERNAME HTTPDUSER PROG GREEDYDATA URIPROTO": "web1", "SPACE": "  ", "QUOTEDSTRING QS": `"a \" b"`,
		"INT POSINT NONNEGINT OCTET": "255", "NUMBER BASE10NUM": "-1.5", "BASE16NUM": "0xFf", "UUID": "123e4567-e89b-12d3-a456-426614174000",
		"IP IPV4 IPORHOST": "192.0.2.255", "IP IPV6 IPORHOST": "::ffff:192.0.2.1", "IPV6": "1:2:3:4:5:6:7:8", "MAC": "00:1a:2b:3c:4d:5e",
		"HOSTNAME SYSLOGHOST": "a-1.example.com", "HOSTPORT URIHOST": "example.com:80", "EMAILADDRESS": "a.b+c@example.com",
		"PATH UNIXPATH URIPATH": "/var/log/a.1", "PATH WINPATH": `C:\Logs\a b`, "URI": "https://u:p@example.com:8/a?b=1", "URIPARAM": "?a=1", "URIPATHPARAM": "/a?b",
		"YEAR": "2026", "MONTH": "September", "MONTHNUM MONTHNUM2 MONTHDAY HOUR MINUTE SECOND": "12", "DAY": "Wednesday",
		"DATE DATE_US": "12/31/2026", "DATE DATE_EU": "31.12.2026", "DATESTAMP": "12/31/26 23:59:60", "TIME": "8:30:00,5", "TZ": "CEST",
		"ISO8601_TIMEZONE": "+05:30", "TIMESTAMP_ISO8601": "2026-03-01 08:30:00.250+01:00", "LOGLEVEL": "Warning",
	} {
		for name := range strings.FieldsSeq(names) {
			results[fmt.Sprintf("grok('%s', '%%{%s:x}')['x']", text, name)] = text
		}
	}
	record{}.expect(t, pgtest.NewPool(t), results)
}
