// Package secret encrypts the passwords and keys that Sluice stores, so that
// a copy of its database does not give them away.
package secret

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/base/fault"
)

const (
	minKeyLength = 16

	// format is the first byte of every sealed value. 1 means AES-256-GCM under a key from HKDF-SHA-256, laid out as nonce,
	// ciphertext, tag.
	format     byte = 1
	keyPurpose      = "sluice stored secrets 1"
	keyBytes        = 32
)

// ErrWrongKey means that a value was sealed under another key, or altered
// since: the cipher cannot tell which.
var ErrWrongKey = fault.Conflict("a stored secret cannot be read with this server's secret key; " +
	"set SLUICE_SECRET_KEY to the key that it was saved under, or enter the secret again")

// Box seals and opens values under one key. It is safe for concurrent use.
type Box struct {
	aead        cipher.AEAD
	fingerprint string
	previous    *Box
}

// NewBox takes any key of 16 or more characters. The key is not stretched, so
// it should be random rather than memorable.
func NewBox(key string) (*Box, error) {
	if utf8.RuneCountInString(key) < minKeyLength {
		return nil, fault.Invalid("the secret key is too short; use %d or more random characters", minKeyLength)
	}
	derived, err := hkdf.Key(sha256.New, []byte(key), nil, keyPurpose, keyBytes)
	if err != nil {
		return nil, fmt.Errorf("derive key: %w", err)
	}
	block, err := aes.NewCipher(derived)
	if err != nil {
		return nil, fmt.Errorf("create cipher: %w", err)
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	if err != nil {
		return nil, fmt.Errorf("create cipher: %w", err)
	}
	fingerprint := sha256.Sum256(derived)
	return &Box{aead: aead, fingerprint: hex.EncodeToString(fingerprint[:8])}, nil
}

// WithPrevious returns a box with b's key that also opens what previous has sealed.
func (b *Box) WithPrevious(previous *Box) *Box {
	return &Box{aead: b.aead, fingerprint: b.fingerprint, previous: previous}
}

// Fingerprint identifies b's key without revealing it.
func (b *Box) Fingerprint() string { return b.fingerprint }

// Seal encrypts plain. Equal values give different results.
func (b *Box) Seal(plain []byte) []byte {
	return b.aead.Seal([]byte{format}, nil, plain, []byte{format})
}

// Open decrypts what Seal returned, or fails with ErrWrongKey.
func (b *Box) Open(sealed []byte) ([]byte, error) {
	plain, _, err := b.open(sealed)
	return plain, err
}

// SealerOf returns the box, b or its previous one, whose key a value was sealed under.
func (b *Box) SealerOf(sealed []byte) (*Box, error) {
	_, sealer, err := b.open(sealed)
	return sealer, err
}

// Reseal returns a sealed value under b's own key.
func (b *Box) Reseal(sealed []byte) ([]byte, error) {
	plain, err := b.Open(sealed)
	if err != nil {
		return nil, err
	}
	return b.Seal(plain), nil
}

func (b *Box) open(sealed []byte) ([]byte, *Box, error) {
	if len(sealed) < 1+b.aead.Overhead() {
		return nil, nil, errors.New("a stored secret is cut short")
	}
	if sealed[0] != format {
		return nil, nil, fmt.Errorf("a stored secret has unknown format %d; a newer Sluice may have saved it", sealed[0])
	}
	for box := b; box != nil; box = box.previous {
		if plain, err := box.aead.Open(nil, nil, sealed[1:], sealed[:1]); err == nil {
			return plain, box, nil
		}
	}
	return nil, nil, ErrWrongKey
}
