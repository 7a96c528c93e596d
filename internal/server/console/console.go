// Package console serves the web console from files built into the binary.
// `make console` builds them from web/. They are public; the API that they call is not.
package console

import (
	"bytes"
	"crypto/rand"
	"embed"
	"io/fs"
	"net/http"
	"strings"

	"github.com/klauspost/compress/gzhttp"
)

//go:embed all:dist
var files embed.FS

//go:embed dist/index.html
var page []byte

// noncePlaceholder is html.cspNonce in web/vite.config.ts.
const noncePlaceholder = "CSP_NONCE"

// Register mounts the page on the console's addresses, and its files under /assets/.
// Any other address is left to mux, so that a mistyped API path is not answered with a page.
func Register(mux *http.ServeMux) {
	pages := gzhttp.GzipHandler(http.HandlerFunc(servePage))
	mux.Handle("GET /{$}", pages)
	for _, section := range []string{"streams", "connections", "pipelines", "lineage", "targets", "terms", "records", "vocabularies", "admin"} {
		mux.Handle("GET /"+section, pages)
		mux.Handle("GET /"+section+"/", pages)
	}
	assets, _ := fs.Glob(files, "dist/assets/*") // Only a malformed pattern fails.
	for _, name := range assets {
		// The name has a hash of the content.
		mux.Handle("GET "+strings.TrimPrefix(name, "dist"), serveFile(name, "public, max-age=31536000, immutable"))
	}
	mux.Handle("GET /licenses.txt", serveFile("dist/licenses.txt", "no-cache"))
}

// servePage allows nothing of another origin and no inline script. The nonce is
// for the style sheets that the SQL editor and the buttons make at run time.
func servePage(w http.ResponseWriter, _ *http.Request) {
	nonce := rand.Text()
	header := w.Header()
	header.Set("Content-Security-Policy", "default-src 'none'; script-src 'self'; style-src 'self' 'nonce-"+nonce+"'; "+
		"connect-src 'self'; img-src 'self' data:; font-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'")
	header.Set("Content-Type", "text/html; charset=utf-8")
	header.Set("Cache-Control", "no-store")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "same-origin")
	_, _ = w.Write(bytes.ReplaceAll(page, []byte(noncePlaceholder), []byte(nonce))) // Only a closed connection fails.
}

func serveFile(name, caching string) http.Handler {
	return gzhttp.GzipHandler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", caching)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		http.ServeFileFS(w, r, files, name)
	}))
}
