package cli

import (
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// progress shows one bar at a time on a terminal, and nothing anywhere else.
type progress struct {
	terminal io.Writer
	stage    string
	bar      *progressbar.ProgressBar
}

func newProgress(stderr io.Writer) *progress {
	if file, ok := stderr.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		return &progress{terminal: file}
	}
	return &progress{}
}

// show moves the bar of a stage. A total below 1 is not known.
func (p *progress) show(stage string, done, total int64) {
	if p.terminal == nil {
		return
	}
	if total < 1 {
		total = -1
	}
	// A bar cannot change between a known and an unknown total.
	if p.bar == nil || stage != p.stage || (total > 0 && total != p.bar.GetMax64()) {
		p.clear()
		p.stage = stage
		p.bar = p.newBar(stage, total, false)
	}
	_ = p.bar.Set64(done) // A bar that cannot be drawn is no reason to stop.
}

// reading shows how much of source has been read. Its bar is its own, as the HTTP client reads in another goroutine.
func (p *progress) reading(stage string, source io.Reader, size int64) (reader io.Reader, finish func()) {
	if p.terminal == nil || size == 0 {
		return source, func() {}
	}
	bar := p.newBar(stage, size, true)
	return io.TeeReader(source, bar), func() { _ = bar.Clear() }
}

func (p *progress) clear() {
	if p.bar != nil {
		_ = p.bar.Clear()
		p.bar = nil
	}
}

func (p *progress) newBar(stage string, total int64, bytes bool) *progressbar.ProgressBar {
	return progressbar.NewOptions64(total,
		progressbar.OptionSetWriter(p.terminal),
		progressbar.OptionSetDescription(stage),
		progressbar.OptionShowBytes(bytes),
		progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionSetSpinnerChangeInterval(0), // Otherwise a goroutine draws it until it is finished.
		progressbar.OptionClearOnFinish())
}
