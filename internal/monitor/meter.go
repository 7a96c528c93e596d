package monitor

import (
	"maps"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/delivery"
)

const (
	// rateWindow is the period over which rates are averaged. Counts rise a batch at a time, so rates over a shorter period would
	// jump.
	rateWindow = 5 * time.Second
	// A sample is used only while its age is between sampleGap and sampleLife.
	sampleGap  = time.Second / 2
	sampleLife = time.Minute
)

type sample struct {
	at time.Time
	delivery.Counts
}

// meter turns readings of streams' counts into what happened between them.
type meter struct {
	mu      sync.Mutex
	samples map[string][]sample // Oldest first.
	sweptAt time.Time
}

// read takes a reading, and returns what has happened since the start of the window if that is known.
func (m *meter) read(id string, now sample) (lately delivery.Stint, known bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.sweep(now.at)
	samples := m.samples[id]
	for len(samples) > 0 && now.at.Sub(samples[0].at) > sampleLife || len(samples) > 1 && now.at.Sub(samples[1].at) >= rateWindow {
		samples = samples[1:]
	}
	if len(samples) == 0 {
		m.samples[id] = []sample{now}
		return lately, false
	}
	last := samples[len(samples)-1]
	if now.at.Sub(last.at) >= sampleGap {
		if now.Ingested < last.Ingested || now.Exceptions < last.Exceptions { // The counts have started again.
			samples = []sample{{at: last.at}}
		}
		samples = append(samples, now)
	}
	m.samples[id] = samples
	first := samples[0]
	lately = delivery.Stint{Span: now.at.Sub(first.at), Counts: delivery.Counts{
		Ingested: max(now.Ingested-first.Ingested, 0), Processed: max(now.Processed-first.Processed, 0),
		Exported: max(now.Exported-first.Exported, 0), Exceptions: max(now.Exceptions-first.Exceptions, 0),
	}}
	return lately, lately.Span >= sampleGap
}

// sweep forgets the streams that nobody reads any more.
func (m *meter) sweep(now time.Time) {
	if now.Sub(m.sweptAt) > sampleLife {
		maps.DeleteFunc(m.samples, func(_ string, samples []sample) bool { return now.Sub(samples[len(samples)-1].at) > sampleLife })
		m.sweptAt = now
	}
}
