// Package admission makes large requests wait for each other, so that a server's memory does not depend on how many come at once.
package admission

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"

	"golang.org/x/sync/semaphore"
)

const (
	// capacity is the weight of the requests that are worked on at one time. A heavier one has the room to itself.
	capacity = 32 << 20
	// Light is the weight up to which a request never waits, and the size above which it is kept on disk.
	Light = 1 << 20
	// valueWeight is the least that a JSON value weighs, as a short one takes as much memory as a usual one.
	valueWeight = 32
)

// Room limits how many large requests a server works on at once.
type Room struct{ free *semaphore.Weighted }

// NewRoom returns an empty room.
func NewRoom() *Room { return &Room{semaphore.NewWeighted(capacity)} }

// Body is JSON that has been received whole. Work starts only then, so a slow sender holds up nobody.
type Body struct {
	Measure
	room *Room
	held bytes.Buffer
	file *os.File
	// taken is its share of the room, during its turn.
	taken int64
}

// ReadError is a failure of the sender, and not of the server.
type ReadError struct{ error }

func (e ReadError) Unwrap() error { return e.error }

// Receive reads a body to its end. The caller closes it.
func (r *Room) Receive(source io.Reader) (*Body, error) {
	b := &Body{room: r}
	source = io.TeeReader(source, &b.Measure)
	if _, err := b.held.ReadFrom(io.LimitReader(source, Light+1)); err != nil {
		return nil, ReadError{err}
	}
	if b.Bytes <= Light {
		return b, nil
	}
	if err := b.spill(source); err != nil {
		b.Close()
		return nil, err
	}
	return b, nil
}

// spill moves what the body holds, and the rest of it, to a file.
func (b *Body) spill(rest io.Reader) (err error) {
	b.file, err = os.CreateTemp("", "sluice-request-")
	if err != nil {
		return err
	}
	_ = os.Remove(b.file.Name()) // Where an open file can be removed, a crash leaves nothing behind.
	head := b.held.Bytes()
	b.held = bytes.Buffer{}
	_, err = io.Copy(b.file, io.MultiReader(bytes.NewReader(head), rest))
	if _, ofFile := errors.AsType[*os.PathError](err); err != nil && !ofFile {
		return ReadError{err}
	}
	return err
}

// Admit waits until there is room for the body, and returns its text. The body takes up that room until Close.
func (b *Body) Admit(ctx context.Context) ([]byte, error) {
	if weight := int64(min(max(b.Bytes, valueWeight*b.Values), capacity)); weight > Light {
		if err := b.room.free.Acquire(ctx, weight); err != nil {
			return nil, err
		}
		b.taken = weight
	}
	if b.file == nil {
		return b.held.Bytes(), nil
	}
	text := make([]byte, b.Bytes)
	_, err := b.file.ReadAt(text, 0)
	return text, err
}

// Close frees the body's room. It can be called again.
func (b *Body) Close() {
	if b.taken > 0 {
		b.room.free.Release(b.taken)
	}
	if b.file != nil {
		_ = b.file.Close()
		_ = os.Remove(b.file.Name())
	}
	b.taken, b.file, b.held = 0, nil, bytes.Buffer{}
}
