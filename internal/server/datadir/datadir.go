// Package datadir manages the folder in which a server keeps its own files,
// and lets the command line find a server that runs on the same machine.
package datadir

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/gofrs/flock"

	"github.com/sluice/sluice/internal/base/fault"
)

// Variable is the environment variable that names the data directory.
const Variable = "SLUICE_DATA_DIR"

// Default returns SLUICE_DATA_DIR if it is set, /var/lib/sluice for root, and
// otherwise the place where the system keeps a user's application data. It
// returns "", which Open refuses, for a user without a home.
func Default() string {
	if path := os.Getenv(Variable); path != "" {
		return path
	}
	if os.Geteuid() == 0 {
		return "/var/lib/sluice"
	}
	home, err := os.UserHomeDir()
	switch xdg := os.Getenv("XDG_DATA_HOME"); {
	case filepath.IsAbs(xdg):
		return filepath.Join(xdg, "sluice")
	case err != nil:
		return ""
	case runtime.GOOS == "windows":
		return filepath.Join(cmp.Or(os.Getenv("LocalAppData"), home), "sluice")
	case runtime.GOOS == "darwin":
		return filepath.Join(home, "Library", "Application Support", "sluice")
	}
	return filepath.Join(home, ".local", "share", "sluice")
}

// Dir is a data directory. Any number of processes may use it at once.
type Dir struct{ path string }

// Open creates the directory, private to this user, unless it exists.
func Open(path string) (*Dir, error) {
	if path == "" {
		return nil, fault.Invalid("there is no data directory; name one with --data-dir or %s", Variable)
	}
	path, err := filepath.Abs(path)
	if err == nil {
		err = os.MkdirAll(path, 0o700)
	}
	if err != nil {
		return nil, fault.Invalid("cannot create the data directory (%v); name another with --data-dir or %s", err, Variable)
	}
	return &Dir{path: path}, nil
}

// Path returns the absolute path of something in the directory.
func (d *Dir) Path(elem ...string) string {
	return filepath.Join(d.path, filepath.Join(elem...))
}

// AdminToken returns the administrator's token, generating it the first time.
func (d *Dir) AdminToken() (string, error) { return d.Secret("admin-token") }

// SecretKey returns the key for stored secrets, generating it the first time.
func (d *Dir) SecretKey() (string, error) { return d.Secret("secret-key") }

// Secret returns the text of the named file, which it first fills with random
// characters if it does not exist. Processes that start together get the same text.
func (d *Dir) Secret(name string) (string, error) {
	path := d.Path(name)
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		content, err = d.generate(path)
	}
	if err != nil {
		return "", fmt.Errorf("load %s: %w", name, err)
	}
	text := strings.TrimSpace(string(content))
	if text == "" {
		return "", fault.Invalid("%s is empty; restore it, or delete it to have a new one generated", path)
	}
	return text, nil
}

func (d *Dir) generate(path string) ([]byte, error) {
	lock := flock.New(d.Path(".generate.lock"))
	if err := lock.Lock(); err != nil {
		return nil, err
	}
	defer lock.Close()

	if content, err := os.ReadFile(path); !errors.Is(err, fs.ErrNotExist) {
		return content, err // Another process came first.
	}
	content := []byte(rand.Text() + rand.Text() + "\n")
	return content, writeFile(path, content)
}
