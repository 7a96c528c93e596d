package client

import (
	"bytes"
	"errors"
	"io"
	"mime/multipart"
	"net/http"
)

// Upload is a file that is sent as it is read. Its variable must be called $file.
type Upload struct {
	Name string
	Body io.Reader
	// Size is the length of Body, or -1 if that is not known.
	Size int64
}

// MarshalJSON gives the null that stands for a file among the variables.
func (Upload) MarshalJSON() ([]byte, error) { return []byte("null"), nil }

// attach makes request a GraphQL multipart request. Only the framing is buffered.
func (u Upload) attach(request *http.Request, operation []byte) error {
	var framing bytes.Buffer
	form := multipart.NewWriter(&framing)
	fieldsErr := errors.Join(form.WriteField("operations", string(operation)), form.WriteField("map", `{"0":["variables.file"]}`))
	_, fileErr := form.CreateFormFile("0", u.Name)
	fileAt := framing.Len()
	if err := errors.Join(fieldsErr, fileErr, form.Close()); err != nil {
		return err
	}
	head, tail := framing.Bytes()[:fileAt], framing.Bytes()[fileAt:]

	request.Header.Set("Content-Type", form.FormDataContentType())
	// A server that refuses the token or the size can say so before the file is sent.
	request.Header.Set("Expect", "100-continue")
	request.Body = io.NopCloser(io.MultiReader(bytes.NewReader(head), fileReader{u.Body}, bytes.NewReader(tail)))
	request.GetBody = nil
	request.ContentLength = -1
	if u.Size >= 0 {
		request.ContentLength = int64(framing.Len()) + u.Size
	}
	return nil
}

// readError marks a failure to read the file, so that it is not reported as an unreachable server.
type readError struct{ error }

type fileReader struct{ io.Reader }

func (r fileReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = &readError{err}
	}
	return n, err
}
