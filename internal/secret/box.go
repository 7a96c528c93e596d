// Package secret encrypts the passwords and keys that Sluice stores, so that
// a copy of its database does not give them away.
package secret

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/fault"
)

const (
	minKeyLength = 16

	// format leads every sealed value. It stands for AES-256-GCM under a key
	// from HKDF-SHA-256, laid out as nonce, ciphertext, tag.
	format     byte = 1
	keyPurpose      = "sluice stored secrets 1"
	keyBytes        = 32
)

// ErrWrongKey means that a value was sealed under another key, or altered
// since: the cipher cannot tell which.
var ErrWrongKey = fault.Conflict("a stored secret cannot be read with this server's secret key; " +
	"set SLUICE_SECRET_KEY to the key that it was saved under, or enter the secret again")

// Box seals and opens values under one key. It is safe for concurrent use.
type Box struct{ aead cipher.AEAD }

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
	return &Box{aead: aead}, nil
}

// Seal encrypts plain. Equal values give different results.
func (b *Box) Seal(plain []byte) []byte {
	return b.aead.Seal([]byte{format}, nil, plain, []byte{format})
}

// Open decrypts what Seal returned, or fails with ErrWrongKey.
func (b *Box) Open(sealed []byte) ([]byte, error) {
	if len(sealed) < 1+b.aead.Overhead() {
		return nil, errors.New("a stored secret is cut short")
	}
	if sealed[0] != format {
		return nil, fmt.Errorf("a stored secret has unknown format %d; a newer Sluice may have saved it", sealed[0])
	}
	plain, err := b.aead.Open(nil, nil, sealed[1:], sealed[:1])
	if err != nil {
		return nil, ErrWrongKey
	}
	return plain, nil
}
