package transform

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"github.com/google/uuid"
)

// Anyone can compute the Id of a record or an edge from a guessed code. Where that code is hidden, the Id goes out
// encrypted. A UUID is one AES block, so the result is a UUID again, is equal in all streams, and can be turned back.

// KeyOf returns the Id under which the feed exports a record. That is its row's key, in the target and among the parked changes.
func (f *Feed) KeyOf(recordID string) string {
	if f.concealment == nil || !f.concealment.hidesIDs {
		return recordID
	}
	return permute(recordID, f.idCipher.Encrypt)
}

// RecordID is the reverse of KeyOf. A key that is no UUID comes back as it is.
func (f *Feed) RecordID(key string) string {
	if f.concealment == nil || !f.concealment.hidesIDs {
		return key
	}
	return permute(key, f.idCipher.Decrypt)
}

// possibleIDs returns the two record Ids that a key of an earlier definition may stand for: that one hid its Ids, or it did not.
func (f *Feed) possibleIDs(key string) []string {
	return []string{key, permute(key, f.idCipher.Decrypt)}
}

// newIDCipher derives a key of its own, so that the hash action can never be made to give it away.
func newIDCipher(hashKey []byte) (cipher.Block, error) {
	key, err := hkdf.Key(sha256.New, hashKey, nil, "exported ids", 16)
	if err != nil {
		return nil, err
	}
	return aes.NewCipher(key)
}

// permute applies a block cipher until the result has the version and the variant of the original, because receivers
// may check those. This is known as cycle walking. It takes 64 rounds on average, and stays reversible.
func permute(text string, round func(dst, src []byte)) string {
	original, err := uuid.Parse(text)
	if err != nil || original.String() != text {
		return text
	}
	id := original
	for {
		round(id[:], id[:])
		if id[6]>>4 == original[6]>>4 && id[8]>>6 == original[8]>>6 {
			return id.String()
		}
	}
}

// keyForms returns a container's IDForm and CodeForm. c may be nil.
func (c *concealment) keyForms() (ids, codes string) {
	if c == nil {
		return "", ""
	}
	if c.hidesIDs {
		ids = "encrypted"
	}
	if c.hidesOriginCode || c.hidesCodes || len(c.scopes) > 0 {
		codes = fmt.Sprintf("hashed %t %t %q", c.hidesOriginCode, c.hidesCodes, slices.Sorted(maps.Keys(c.scopes)))
	}
	return ids, codes
}
