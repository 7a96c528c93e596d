package store

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
)

const (
	draftPrefix, draftSuffix = ".sluice-", ".tmp"
	// abandonedAfter is the age at which another stream's unfinished file is removed.
	abandonedAfter = 24 * time.Hour
)

// folder is a Location and a Store. It reaches the disk only through an os.Root, so no name or link can lead out of the export
// directory.
type folder struct {
	exportDir string // Absolute.
	path      string // Relative to exportDir.
}

func parseFolder(exportDir, path string) (Location, error) {
	if exportDir == "" {
		return nil, invalid(settingURL, "this server has no export directory; start it with --export-dir, or export to S3 or Azure Blob")
	}
	if err := value.CheckText(path); err != nil {
		return nil, invalid(settingURL, "the path %v", err)
	}
	exportDir, err := filepath.Abs(exportDir)
	if err != nil {
		return nil, err
	}
	if filepath.IsAbs(path) {
		path, err = filepath.Rel(exportDir, path)
	}
	if err != nil || !filepath.IsLocal(path) {
		return nil, invalid(settingURL, "the path lies outside the export directory %s; write one under it, such as sales/daily", exportDir)
	}
	return folder{exportDir, filepath.Clean(path)}, nil
}

func (f folder) String() string { return filepath.Join(f.exportDir, f.path) }

func (f folder) Open(context.Context) (Store, error) { return f, nil }

func (folder) Close() {}

func (f folder) Check(context.Context) error {
	if err := f.probe(); err != nil {
		return invalid(settingURL, "cannot write to %s (%v); choose a folder that the server may write to, with no link that leads out of the export directory", f, err)
	}
	return nil
}

// probe writes and removes a test file. If the folder does not exist yet, it uses the nearest parent that does.
func (f folder) probe() error {
	top, err := f.openExportDir()
	if err != nil {
		return err
	}
	defer top.Close()
	nearest := f.path
	for ; nearest != "."; nearest = filepath.Dir(nearest) {
		if _, err := top.Lstat(nearest); !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	name := filepath.Join(nearest, draftsOf("")+rand.Text()+draftSuffix)
	_, err = writeDraft(top, name, func(out io.Writer) error {
		_, err := io.WriteString(out, probeText)
		return err
	})
	if err != nil {
		return err
	}
	return top.Remove(name)
}

func (f folder) openExportDir() (*os.Root, error) {
	if err := os.MkdirAll(f.exportDir, 0o777); err != nil {
		return nil, err
	}
	return os.OpenRoot(f.exportDir)
}

func (f folder) Put(_ context.Context, file File) (connector.File, error) {
	size, err := f.put(file)
	if err != nil {
		return connector.File{}, fmt.Errorf("export to %s: %w", f, err)
	}
	return connector.File{Location: filepath.Join(f.String(), file.Name), Bytes: size}, nil
}

func (f folder) put(file File) (int64, error) {
	top, err := f.openExportDir()
	if err != nil {
		return 0, err
	}
	defer top.Close()
	if err := top.MkdirAll(f.path, 0o777); err != nil {
		return 0, err
	}
	root, err := top.OpenRoot(f.path)
	if err != nil {
		return 0, err
	}
	defer root.Close()

	if err := sweep(root, file.Owner); err != nil {
		return 0, err
	}
	draft := draftsOf(file.Owner) + rand.Text() + draftSuffix
	size, err := writeDraft(root, draft, file.Write)
	if err != nil {
		return 0, err
	}
	size, err = publish(root, draft, size, file)
	if err != nil {
		_ = root.Remove(draft) // The next run sweeps it up if this fails.
		return 0, err
	}
	return size, syncFolders(top, f.path)
}

// draftsOf returns how the names of an owner's unfinished files begin.
func draftsOf(owner string) string {
	sum := sha256.Sum256([]byte(owner))
	return fmt.Sprintf("%s%x-", draftPrefix, sum[:8])
}

// writeDraft writes a temporary file, syncs it and returns its size. It removes the file on failure.
func writeDraft(root *os.Root, name string, write func(io.Writer) error) (int64, error) {
	draft, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return 0, err
	}
	out := &countingWriter{Writer: draft}
	err = write(out)
	if err == nil {
		err = draft.Sync()
	}
	err = errors.Join(err, draft.Close())
	if err != nil {
		_ = root.Remove(name) // The next run sweeps it up if this fails.
	}
	return out.count, err
}

// publish gives a temporary file its final name, and returns the size of the file that then has that name. It checks and then
// renames, because hard links do not work on every file system. The only possible race is with another attempt at the same run.
func publish(root *os.Root, draft string, size int64, file File) (int64, error) {
	existing, err := root.Lstat(file.Name)
	switch {
	case file.Replace || errors.Is(err, fs.ErrNotExist):
		return size, root.Rename(draft, file.Name)
	case err != nil:
		return 0, err
	case !existing.Mode().IsRegular():
		return 0, fmt.Errorf("%s exists and is not a file; move it away", file.Name)
	}
	return existing.Size(), root.Remove(draft)
}

// sweep removes temporary files that crashes have left. This also stops a stalled worker from waking up and publishing over a
// newer file.
func sweep(root *os.Root, owner string) error {
	dir, err := root.Open(".")
	if err != nil {
		return err
	}
	defer dir.Close()
	own := draftsOf(owner)
	for {
		names, err := dir.Readdirnames(1000)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		for _, name := range names {
			if !strings.HasPrefix(name, draftPrefix) || !strings.HasSuffix(name, draftSuffix) {
				continue
			}
			if info, err := root.Lstat(name); err == nil && (strings.HasPrefix(name, own) || time.Since(info.ModTime()) > abandonedAfter) {
				_ = root.Remove(name) // A draft that stays is no reason to hold up the export.
			}
		}
	}
}

// syncFolders makes a folder's entries durable, and those of the folders above it, which may be new.
func syncFolders(top *os.Root, path string) error {
	if runtime.GOOS == "windows" { // It cannot sync a folder.
		return nil
	}
	dir, err := top.Open(path)
	if err != nil {
		return err
	}
	if err := errors.Join(dir.Sync(), dir.Close()); err != nil || path == "." {
		return err
	}
	return syncFolders(top, filepath.Dir(path))
}
