package access

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
)

// ErrUnauthenticated means that a credential is missing, unknown or revoked.
var ErrUnauthenticated = errors.New("this needs a valid token; send it as \"Authorization: Bearer TOKEN\"")

// Service knows the callers.
type Service struct{ adminToken [sha256.Size]byte }

// New returns the service. adminToken is the administrator's token.
func New(adminToken string) *Service { return &Service{adminToken: sha256.Sum256([]byte(adminToken))} }

// Authenticate returns the principal that a token belongs to.
func (s *Service) Authenticate(_ context.Context, token string) (*Principal, error) {
	if hash := sha256.Sum256([]byte(token)); subtle.ConstantTimeCompare(hash[:], s.adminToken[:]) != 1 {
		return nil, ErrUnauthenticated
	}
	return &Principal{UserID: "admin", Name: "admin", Levels: everything()}, nil
}
