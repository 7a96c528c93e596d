package datadir

import (
	"errors"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"github.com/sluice/sluice/internal/base/fault"
)

// Number is a file that holds one integer.
type Number struct{ path string }

// Number returns the file of that name, which need not exist.
func (d *Dir) Number(name string) Number { return Number{path: d.Path(name)} }

// Load returns 0 if the file does not exist.
func (n Number) Load() (int64, error) {
	content, err := os.ReadFile(n.path)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	if err != nil {
		return 0, err
	}
	number, err := strconv.ParseInt(strings.TrimSpace(string(content)), 10, 64)
	if err != nil {
		return 0, fault.Invalid("%s does not hold a number; delete it", n.path)
	}
	return number, nil
}

// Store replaces the number.
func (n Number) Store(number int64) error {
	return writeFile(n.path, []byte(strconv.FormatInt(number, 10)+"\n"))
}
