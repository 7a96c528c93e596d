// Package access says who is calling and what they may do, and keeps the audit
// log. Services ask it, so that every way in obeys the same rules.
package access

import (
	"context"
	"fmt"
	"time"

	"github.com/sluice/sluice/internal/base/fault"
)

// Claim is an area that a role grants access to.
type Claim string

// The claims.
const (
	Streams        Claim = "STREAMS"
	Targets        Claim = "EXPORT_TARGETS"
	Records        Claim = "RECORDS"
	Administration Claim = "ADMINISTRATION"
)

// Claims lists every claim.
var Claims = []Claim{Streams, Targets, Records, Administration}

var claimTitles = map[Claim]string{Streams: "Streams", Targets: "Export Targets", Records: "Records", Administration: "Administration"}

// Level is how much of a claim is granted. Each includes those below it.
type Level int

// The levels.
const (
	None        Level = iota
	Informed          // Read.
	Consulted         // Create, and change what one owns.
	Accountable       // Change anything.
)

func (l Level) String() string { return [...]string{"none", "informed", "consulted", "accountable"}[l] }

// Principal is who a request acts for.
type Principal struct {
	// UserID is "" for Sluice itself.
	UserID string
	Name   string
	Levels map[Claim]Level

	// credential is the hash of the stored token or session that the principal came with, if any.
	credential []byte
	expires    *time.Time
	// rolesLapsed says that the user's roles from the identity provider have expired, because the last sign-in is too old.
	rolesLapsed bool
}

type principalKey struct{}

// With returns a context that acts for p.
func With(ctx context.Context, p *Principal) context.Context {
	return context.WithValue(ctx, principalKey{}, p)
}

// From returns the principal of ctx. If there is none, it returns one with no rights.
func From(ctx context.Context) *Principal {
	if p, ok := ctx.Value(principalKey{}).(*Principal); ok {
		return p
	}
	return &Principal{}
}

// ownName is what the audit log calls the server.
const ownName = "Sluice"

// AsSluice returns a context for what the server does by itself.
func AsSluice(ctx context.Context) context.Context {
	return With(ctx, &Principal{Name: ownName, Levels: everything()})
}

func everything() map[Claim]Level {
	levels := map[Claim]Level{}
	for _, claim := range Claims {
		levels[claim] = Accountable
	}
	return levels
}

// Require refuses a caller who has less than a level of a claim.
func Require(ctx context.Context, claim Claim, level Level) error {
	caller := From(ctx)
	if caller.Levels[claim] >= level {
		return nil
	}
	hint := ""
	if caller.rolesLapsed {
		hint = fmt.Sprintf("; your roles from the identity provider ended %d days after your last sign-in, so sign in again", providerRoleDays)
	}
	return fault.Forbidden("this needs the %s claim at the level %s, and you have %s%s", claimTitles[claim], level, caller.Levels[claim], hint)
}

// MayReadStreams refuses a caller who may not see streams, connections and pipelines.
func MayReadStreams(ctx context.Context) error { return Require(ctx, Streams, Informed) }

// MayReadRecords refuses a caller who may not see the values of records.
func MayReadRecords(ctx context.Context) error { return Require(ctx, Records, Informed) }
