// Package store publishes files, whole or not at all, in a folder, on S3 or on Azure Blob.
package store

import (
	"context"
	"io"
	"net/url"
	"strings"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector"
)

// Location is a folder, bucket or container, as parsed from settings. Parsing it contacts no server.
type Location interface {
	// String returns the location as text, without credentials.
	String() string
	// Open dials on first use.
	Open(ctx context.Context) (Store, error)
}

// Store is an opened Location. It is safe for concurrent use.
type Store interface {
	// Check writes a file and removes it. Its errors are those of connector.Target's.
	Check(ctx context.Context) error
	// Put publishes a file if its Write succeeds, and otherwise returns that error and leaves nothing.
	Put(ctx context.Context, file File) (connector.File, error)
	Close()
}

// File is a file to publish.
type File struct {
	// Name has no folder in it.
	Name        string
	ContentType string
	// Owner identifies the stream. A stream writes one file at a time, so any other unfinished file of the same owner can be
	// removed.
	Owner string
	RunID string
	// Replace says that other runs use the same name. Otherwise a file of that name is left as it is.
	Replace bool
	Write   func(io.Writer) error
}

// Parse checks URLSetting and AccessSettings. A fault's path is the setting's name.
func Parse(exportDir string, settings connector.Settings) (Location, error) {
	text := settings[settingURL]
	scheme, _, hasColon := strings.Cut(strings.ToLower(text), ":")
	known := hasColon && (scheme == schemeS3 || scheme == schemeAzure || scheme == "file")
	if !known && !strings.Contains(text, "://") {
		return parseFolder(exportDir, text)
	}
	// The text is never repeated: a secret may be anywhere in a malformed URL.
	parsed, err := url.Parse(text)
	switch {
	case err != nil || !known || parsed.Opaque != "" || parsed.Fragment != "":
	case parsed.User != nil:
		return nil, invalid(settingURL, "the URL cannot hold credentials; put them in their own settings")
	case scheme == schemeS3:
		return parseS3(parsed, settings)
	case scheme == schemeAzure:
		return parseAzure(parsed, settings)
	case parsed.Host == "" && parsed.RawQuery == "":
		return parseFolder(exportDir, parsed.Path)
	}
	return nil, invalid(settingURL, "write a path under the export directory, s3://bucket/prefix or azblob://container/prefix")
}

func invalid(setting, format string, args ...any) error {
	return fault.At(fault.Invalid(format, args...), setting)
}

// countingWriter counts the bytes that pass through it, and notes whether any were turned away.
type countingWriter struct {
	io.Writer
	count  int64
	failed bool
}

func (w *countingWriter) Write(data []byte) (int, error) {
	n, err := w.Writer.Write(data)
	w.count += int64(n)
	w.failed = w.failed || err != nil
	return n, err
}
