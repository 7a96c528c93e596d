package datagen

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/google/uuid"
)

// maxLineLength is more than envoyLine ever writes.
const maxLineLength = 255

// outcome is a status with the response flag that Envoy logs for it.
type outcome struct {
	status int
	flag   string
}

// A value that is listed more than once comes more often. Addresses and hosts are those reserved for documentation.
var (
	methods   = []string{"GET", "GET", "GET", "GET", "POST", "POST", "PUT", "PATCH", "DELETE"}
	paths     = []string{"/", "/products", "/products/1", "/products/2", "/cart", "/orders", "/users/1", "/health"}
	protocols = []string{"HTTP/1.1", "HTTP/2"}
	successes = []outcome{{200, "-"}, {200, "-"}, {200, "-"}, {201, "-"}, {302, "-"}}
	failures  = []outcome{{400, "-"}, {401, "-"}, {404, "NR"}, {429, "RL"}, {500, "-"}, {503, "UH"}, {504, "UT"}}
	agents    = []string{"curl/8.5.0", "Go-http-client/2.0", "Mozilla/5.0 (X11; Linux x86_64)", "Mozilla/5.0 (Linux; Android 14) Mobile"}
	hosts     = []string{"www.example.com", "api.example.com", "shop.example.net", "auth.example.org"}
	networks  = []string{"192.0.2", "198.51.100"}
)

func pick[T any](choices []T) T { return choices[rand.N(len(choices))] }

// envoyLine is in the default format of Envoy's access log.
func envoyLine(now time.Time) string {
	result := pick(successes)
	if rand.N(10) == 0 {
		result = pick(failures)
	}
	upstreamMillis := int(rand.ExpFloat64() * 40)
	return fmt.Sprintf(`[%s] "%s %s %s" %d %s %d %d %d %d "%s.%d" "%s" "%s" "%s" "203.0.113.%d:8080"`,
		now.UTC().Format("2006-01-02T15:04:05.000Z"), pick(methods), pick(paths), pick(protocols), result.status, result.flag,
		rand.N(2000), rand.N(20000), upstreamMillis+rand.N(5), upstreamMillis,
		pick(networks), 1+rand.N(254), pick(agents), uuid.New(), pick(hosts), 1+rand.N(8))
}
