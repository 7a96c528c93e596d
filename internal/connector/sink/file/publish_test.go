package file_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector"
)

// manyParts batches of longRow are too much for one request.
const manyParts = 26

var longRow = []connector.Row{row(strings.Repeat("x", 1<<20-1))}

func TestCheckLeavesNothing(t *testing.T) {
	t.Parallel()
	inEveryPlace(t, func(t *testing.T, p place) {
		require.NoError(t, p.connect(t, nil).Check(t.Context()))
		require.Empty(t, p.list(t))
		if p.exportDir != "" {
			require.Empty(t, place{files: os.DirFS(p.exportDir)}.list(t))
		}
	})
}

func TestARepeatedRunLeavesTheFirstFile(t *testing.T) {
	t.Parallel()
	inEveryPlace(t, func(t *testing.T, p place) {
		for name, batches := range map[string]int{"small": 0, "large": manyParts} {
			first, err := p.connect(t, nil).Export(t.Context(), notes, "run", name, repeat(batches, longRow, func() error { return nil }))
			require.NoError(t, err)
			readAll := false
			second, err := p.connect(t, nil).Export(t.Context(), notes, "run", name, repeat(batches+1, longRow, func() error {
				readAll = true
				return nil
			}))
			require.NoError(t, err)
			require.True(t, readAll)
			require.Equal(t, first, second)
			require.Equal(t, len("note\n")+batches<<20, len(p.read(t, name)))
		}
		require.Equal(t, []string{"large", "small"}, p.list(t))
	})
}

func TestAnotherRunsObjectIsNotMistakenForOurs(t *testing.T) {
	t.Parallel()
	p := newS3(t)
	target := p.connect(t, nil)
	_, err := target.Export(t.Context(), notes, "theirs", "out", batch(row("theirs")))
	require.NoError(t, err)
	_, err = target.Export(t.Context(), notes, "ours", "out", batch(row("ours")))
	require.True(t, fault.Has(err, fault.CodeConflict), err)
	require.Equal(t, "note\ntheirs\n", string(p.read(t, "out")))
}

func TestAPatternWithoutATimeReplacesTheFileOnlyWithAWholeOne(t *testing.T) {
	t.Parallel()
	inEveryPlace(t, func(t *testing.T, p place) {
		target := p.connect(t, connector.Settings{"name_pattern": "{ContainerName}"})
		for _, run := range []string{"first", "second"} {
			_, err := target.Export(t.Context(), notes, run, "customers", batch(row(run)))
			require.NoError(t, err)
		}
		// A lost connection to the database looks like this, and must not pass for the end of the file.
		broken := fmt.Errorf("read rows: %w", errors.Join(io.EOF, io.ErrUnexpectedEOF))
		_, err := target.Export(t.Context(), notes, "third", "customers", repeat(1, longRow, func() error { return broken }))
		require.ErrorIs(t, err, broken)
		require.Equal(t, []string{"customers"}, p.list(t))
		require.Equal(t, "note\nsecond\n", string(p.read(t, "customers")))
	})
}

func TestACancelledRunLeavesNothing(t *testing.T) {
	t.Parallel()
	inEveryPlace(t, func(t *testing.T, p place) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		_, err := p.connect(t, nil).Export(ctx, notes, "run", "out", repeat(manyParts, longRow, func() error {
			cancel()
			return nil
		}))
		require.ErrorIs(t, err, context.Canceled)
		require.Empty(t, p.list(t))
		if prefix, ok := strings.CutPrefix(p.settings["url"], "s3://"+s3Bucket+"/"); ok {
			unfinished, err := s3Client(t).ListMultipartUploads(t.Context(), &s3.ListMultipartUploadsInput{Bucket: &s3Bucket, Prefix: &prefix})
			require.NoError(t, err)
			require.Empty(t, unfinished.Uploads)
		}
	})
}

// While its rows wait, an export has on the disk just what a crash would leave.
func TestTheNextRunClearsAStalledOneAway(t *testing.T) {
	t.Parallel()
	p := newFolder(t)
	target := p.connect(t, connector.Settings{"name_pattern": "{ContainerName}"})
	_, err := target.Export(t.Context(), notes, "stalled", "customers", repeat(1, longRow, func() error {
		require.Len(t, p.list(t), 1)
		require.True(t, strings.HasPrefix(p.list(t)[0], "."), "the draft is hidden")
		_, err := target.Export(t.Context(), notes, "next", "customers", batch(row("newer")))
		require.Equal(t, []string{"customers"}, p.list(t))
		return err
	}))
	require.ErrorIs(t, err, os.ErrNotExist)
	require.Equal(t, "note\nnewer\n", string(p.read(t, "customers")))
}

func TestAnotherStreamsDraftStaysForADay(t *testing.T) {
	t.Parallel()
	p, other := newFolder(t), notes
	other.Owner = "other"
	target := p.connect(t, nil)
	_, err := target.Export(t.Context(), other, "run", "theirs", repeat(1, longRow, func() error {
		draft := p.list(t)[0]
		_, err := target.Export(t.Context(), notes, "first", "a", batch())
		require.NoError(t, err)
		require.Equal(t, []string{draft, "a"}, p.list(t))

		for _, name := range p.list(t) {
			require.NoError(t, os.Chtimes(filepath.Join(p.settings["url"], name), time.Time{}, time.Now().Add(-25*time.Hour)))
		}
		_, err = target.Export(t.Context(), notes, "second", "b", batch())
		return err
	}))
	require.ErrorIs(t, err, os.ErrNotExist)
	require.Equal(t, []string{"a", "b"}, p.list(t))
}

func TestNothingLeavesTheExportDirectory(t *testing.T) {
	t.Parallel()
	p, outside := newFolder(t), t.TempDir()
	kept := filepath.Join(outside, "kept")
	require.NoError(t, os.WriteFile(kept, []byte("kept"), 0o600))
	relative, err := filepath.Rel(p.exportDir, outside)
	require.NoError(t, err)
	for name, to := range map[string]string{"absolute": outside, "relative": relative, "link": kept} {
		require.NoError(t, os.Symlink(to, filepath.Join(p.exportDir, name)))
	}

	for _, path := range []string{"absolute", "relative", "relative/new"} {
		target := p.connect(t, connector.Settings{"url": path})
		requireFault(t, target.Check(t.Context()), "no link that leads out", "url")
		_, err := target.Export(t.Context(), notes, "run", "out", batch())
		require.Error(t, err, path)
	}
	for _, name := range []string{"link", filepath.Join(relative, "out")} {
		_, err := p.connect(t, connector.Settings{"url": "."}).Export(t.Context(), notes, "run", name, batch())
		require.Error(t, err, name)
	}
	_, err = p.connect(t, connector.Settings{"url": ".", "name_pattern": "link"}).Export(t.Context(), notes, "run", "link", batch())
	require.NoError(t, err, "the link itself is replaced")

	found := place{files: os.DirFS(outside)}
	require.Equal(t, []string{"kept"}, found.list(t))
	require.Equal(t, "kept", string(found.read(t, "kept")))
}

func TestCheckRefusesAFileAsTheFolder(t *testing.T) {
	t.Parallel()
	p := newFolder(t)
	require.NoError(t, os.WriteFile(filepath.Join(p.exportDir, "taken"), nil, 0o600))
	for _, path := range []string{"taken", "taken/below"} {
		requireFault(t, p.connect(t, connector.Settings{"url": path}).Check(t.Context()), "not a directory", "url")
	}
}
