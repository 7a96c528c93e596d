package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"gocloud.dev/blob"
	"gocloud.dev/gcerrors"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector"
)

const (
	// Every health check writes the same file, so checks that fail to remove it leave only one behind.
	probeName = ".sluice-check"
	probeText = "Sluice writes and removes this file to check that it can export here.\n"

	// runKey is the metadata that says which run wrote an object.
	runKey = "sluicerun"

	// S3 takes 10,000 parts, and those in flight are in memory.
	partBytes, partsInFlight = 8 << 20, 2
	// requestTimeout ends a request that has stalled. None carries more than two parts.
	requestTimeout = 5 * time.Minute
)

// errAbandoned aborts an upload. The real cause is not passed on: if it wrapped io.EOF, the uploader would publish a partial
// file.
var errAbandoned = errors.New("the file was abandoned")

// answer is a server's refusal of a request.
type answer struct {
	status int
	code   string
	// setting names the target's setting that is at fault, if the provider's code tells. fix is what to do about it.
	setting, fix string
}

// bucket is a Store on S3 or Azure Blob, where an object appears only when its upload is complete.
type bucket struct {
	address
	blobs *blob.Bucket
	// answerIn returns false if the error is not an answer from the server.
	answerIn func(error) (answer, bool)
	// abort removes the parts of an upload that failed because its context ended. It may be nil.
	abort func(ended context.Context, key string, uploadErr error)
}

func (b *bucket) Close() { _ = b.blobs.Close() } // The drivers hold nothing that could fail to close.

func (b *bucket) Check(ctx context.Context) error {
	if err := b.blobs.Upload(ctx, b.key(probeName), strings.NewReader(probeText), &blob.WriterOptions{ContentType: "text/plain"}); err != nil {
		return b.explain("write to", err)
	}
	// Another server's check may have removed it.
	if err := b.blobs.Delete(ctx, b.key(probeName)); err != nil && gcerrors.Code(err) != gcerrors.NotFound {
		return b.explain("delete from", err)
	}
	return nil
}

func (b *bucket) Put(ctx context.Context, file File) (connector.File, error) {
	size, writeErr, err := b.upload(ctx, file)
	if writeErr != nil {
		return connector.File{}, writeErr
	}
	if gcerrors.Code(err) == gcerrors.FailedPrecondition {
		existing, err := b.blobs.Attributes(ctx, b.key(file.Name))
		if err != nil {
			return connector.File{}, b.explain("read from", err)
		}
		if existing.Metadata[runKey] != file.RunID {
			return connector.File{}, fault.Conflict("%s exists and this run did not write it; move it away", b.locate(file.Name))
		}
		size = existing.Size
	} else if err != nil {
		return connector.File{}, b.explain("write to", err)
	}
	return connector.File{Location: b.locate(file.Name), Bytes: size}, nil
}

// upload streams the file to the bucket. writeErr is a failure to produce the file, and uploadErr a failure to upload it.
func (b *bucket) upload(ctx context.Context, file File) (size int64, writeErr, uploadErr error) {
	reader, writer := io.Pipe()
	uploaded := make(chan error, 1)
	go func() {
		uploaded <- b.blobs.Upload(ctx, b.key(file.Name), reader, &blob.WriterOptions{
			ContentType: file.ContentType, Metadata: map[string]string{runKey: file.RunID}, IfNotExist: !file.Replace,
			BufferSize: partBytes, MaxConcurrency: partsInFlight,
		})
		reader.CloseWithError(errAbandoned)
	}()

	out := &countingWriter{Writer: writer}
	writeErr = file.Write(out)
	if writeErr != nil {
		writer.CloseWithError(errAbandoned)
	} else {
		writer.Close()
	}
	uploadErr = <-uploaded
	switch {
	case ctx.Err() != nil && (writeErr != nil || uploadErr != nil):
		if b.abort != nil {
			b.abort(ctx, b.key(file.Name), uploadErr)
		}
		return 0, ctx.Err(), nil
	case out.failed && uploadErr != nil:
		return 0, nil, uploadErr
	}
	return out.count, writeErr, uploadErr
}

// explain turns a lasting refusal into a fault. It leaves out the request's URL and the answer's body, which may hold a signature.
func (b *bucket) explain(verb string, err error) error {
	a, answered := b.answerIn(err)
	if !answered {
		if failed, ok := errors.AsType[*url.Error](err); ok {
			err = failed.Err
		}
		if refusal := fault.List(err); refusal != nil {
			return refusal[0]
		}
		if strings.Contains(err.Error(), "get credentials") { // The AWS SDK has no type for this.
			err = fmt.Errorf("the server has no credentials of its own, so set %s and %s (%w)", settingAccessKeyID, settingSecretKey, err)
		}
		return fmt.Errorf("cannot %s %s: %w", verb, b.address, err)
	}
	message := fmt.Sprintf("cannot %s %s: the server answered %d %s", verb, b.address, a.status, a.code)
	switch {
	case a.setting != "":
		return invalid(a.setting, "%s; %s", message, a.fix)
	case a.status >= http.StatusInternalServerError || a.code == "RequestTimeout" ||
		a.status == http.StatusRequestTimeout || a.status == http.StatusConflict || a.status == http.StatusTooManyRequests:
		return errors.New(message)
	}
	return invalid(settingURL, "%s; check the URL and the endpoint", message)
}
