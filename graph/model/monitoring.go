package model

import (
	"github.com/sluice/sluice/internal/catalog/stream"
	"github.com/sluice/sluice/internal/monitor"
)

// StreamChange is a change to the list of streams. The streams of one event are peers.
type StreamChange struct {
	*stream.Change
	Stream *Stream
}

// StreamChanges wraps an event's changes.
func StreamChanges(changes []monitor.Change) []StreamChange {
	var streams []*stream.Stream
	for _, change := range changes {
		if change.Stream != nil {
			streams = append(streams, change.Stream)
		}
	}
	peers := Streams(streams...)
	wrapped := make([]StreamChange, len(changes))
	for i, change := range changes {
		wrapped[i].Change = change.Change
		if change.Stream != nil {
			wrapped[i].Stream, peers = &peers[0], peers[1:]
		}
	}
	return wrapped
}
