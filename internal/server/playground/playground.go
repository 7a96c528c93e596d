// Package playground serves GraphiQL from files built into the binary, so that
// it works offline. The page is public; the API that it calls asks for a token.
package playground

import (
	"embed"
	"io/fs"
	"net/http"
	"path"
)

//go:embed static vendor
var files embed.FS

// policy keeps the page, which holds a token, from running or calling anything
// of another origin. GraphiQL's stylesheet carries its fonts and images as data.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; " +
	"img-src data:; font-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

// Handler serves the page at /playground and its assets under /playground/.
// Mount it on both, with the path left whole.
func Handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /playground", serve("static/index.html"))
	mux.Handle("GET /playground/{$}", http.RedirectHandler("/playground", http.StatusFound))
	assets, _ := fs.Glob(files, "*/*") // Only a malformed pattern fails.
	for _, asset := range assets {
		mux.Handle("GET /playground/"+path.Base(asset), serve(asset))
	}
	return mux
}

func serve(name string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "no-referrer")
		http.ServeFileFS(w, r, files, name)
	}
}
