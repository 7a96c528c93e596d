package graph

import (
	"bytes"
	"io"
	"mime"
	"mime/multipart"
	"net/http"

	"github.com/99designs/gqlgen/graphql"
	"github.com/99designs/gqlgen/graphql/handler/transport"

	"github.com/sluice/sluice/internal/base/admission"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/records/importer"
)

const (
	// uploadMemory is the size from which an uploaded file waits on disk.
	uploadMemory = 4 << 20
	// maxMapBytes bounds the part that says where the files go. Each place that it names opens one.
	maxMapBytes = 4 << 10
)

// uploadTransport is gqlgen's transport, with limits on the parts that are not files.
// These keep an upload small enough to skip the admission.Room, which an import would block for minutes.
type uploadTransport struct{ transport.MultipartForm }

func newUploadTransport() uploadTransport {
	return uploadTransport{transport.MultipartForm{MaxUploadSize: importer.MaxFileBytes + uploadMemory, MaxMemory: uploadMemory}}
}

func (t uploadTransport) Do(w http.ResponseWriter, r *http.Request, executor graphql.GraphExecutor) {
	if r.ContentLength > t.MaxUploadSize {
		refusal(http.StatusRequestEntityTooLarge, fault.CodeLimit, "a file has at most 2 GiB; split it").send(w, plainJSON)
		return
	}
	head, refused := readUpToFile(r)
	if refused != nil {
		refused.send(w, plainJSON)
		return
	}
	r.Body = io.NopCloser(io.MultiReader(head, r.Body))
	if r.ContentLength < 0 {
		r.ContentLength = uploadMemory // gqlgen would take an unknown size for a small one, and keep the file in memory.
	}
	t.MultipartForm.Do(w, r, executor)
}

// readUpToFile reads the parts `operations` and `map`, and returns what it has read. A malformed form is left to gqlgen.
func readUpToFile(r *http.Request) (io.Reader, *requestError) {
	var head bytes.Buffer
	_, params, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	form := multipart.NewReader(io.TeeReader(io.LimitReader(r.Body, uploadMemory), &head), params["boundary"])
	var operations, places int64
	for _, size := range []*int64{&operations, &places} {
		if part, err := form.NextPart(); err == nil {
			*size, _ = io.Copy(io.Discard, part)
		}
	}
	if places > maxMapBytes {
		return nil, refusal(http.StatusRequestEntityTooLarge, fault.CodeLimit, `the second part, "map", has at most 4 KiB; send fewer files`)
	}
	if operations > admission.Light || head.Len() == uploadMemory {
		return nil, refusal(http.StatusRequestEntityTooLarge, fault.CodeLimit, `the first part, "operations", has at most 1 MiB; send large input as JSON, without a file`)
	}
	return &head, nil
}
