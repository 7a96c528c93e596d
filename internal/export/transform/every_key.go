package transform

import "slices"

// EveryKeyOf returns each form in which a stream may have exported the Ids of some records or edges: as they are, and as KeyOf
// hides them. A container can hold either, whatever its stream's definition says now.
func (c Compiler) EveryKeyOf(ids []string) []string {
	idCipher, err := newIDCipher(c.HashKey)
	if err != nil {
		return ids // Then no stream has been able to hide an Id either.
	}
	keys := slices.Clone(ids)
	for _, id := range ids {
		keys = append(keys, permute(id, idCipher.Encrypt))
	}
	return keys
}
