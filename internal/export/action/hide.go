package action

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash"
	"sync"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
)

// Masked stands in for what a mask hides. It does not tell the value's length.
const Masked = "********"

func (c *compiler) mask(a *Action) (operation, error) {
	slot, err := c.subject(a)
	first, last := a.KeepFirst, a.KeepLast
	if err := errors.Join(err, checkKept(first, "keep_first"), checkKept(last, "keep_last")); err != nil {
		return nil, err
	}
	cover := func(text string) string { return mask(text, first, last) }
	c.noteHiding(Mask, slot, cover)
	return c.edit(slot, func(text string) (string, error) { return cover(text), nil }), nil
}

func checkKept(count int, name string) error {
	if count < 0 {
		return fault.At(fault.Invalid("%s counts characters and cannot be negative", name), name)
	}
	return nil
}

func mask(text string, first, last int) string {
	if first == 0 && last == 0 || utf8.RuneCountInString(text)-first <= last {
		return Masked
	}
	characters := []rune(text)
	return string(characters[:first]) + Masked + string(characters[len(characters)-last:])
}

func (c *compiler) hash(a *Action) (operation, error) {
	slot, err := c.subject(a)
	if err != nil {
		return nil, err
	}
	digest, hasKey := Hasher(c.hashKey), len(c.hashKey) > 0
	c.noteHiding(Hash, slot, digest)
	return c.edit(slot, func(text string) (string, error) {
		if !hasKey {
			return "", errors.New("cannot be hashed without a key")
		}
		if slot.Type == value.Number {
			text = value.TrimScale(text)
		}
		return digest(text), nil
	}), nil
}

// Hasher returns what the hash action does to a text. The function is safe for concurrent use.
func Hasher(key []byte) func(string) string {
	macs := &sync.Pool{New: func() any { return hmac.New(sha256.New, key) }}
	return func(text string) string {
		mac := macs.Get().(hash.Hash)
		defer macs.Put(mac)
		mac.Reset()
		mac.Write([]byte(text))
		return hex.EncodeToString(mac.Sum(nil))
	}
}
