package servertest

import "testing"

// NewUser creates a user with roles, and returns a client with a token of theirs named "test".
func (s *Server) NewUser(tb testing.TB, name string, roles ...string) Client {
	tb.Helper()
	s.Mutate(tb, `mutation($name: String!, $roles: [ID!]) { createUser(input: {name: $name, roles: $roles}) { userErrors { message } } }`,
		"name", name, "roles", roles)
	created := s.Mutate(tb, `mutation($user: ID) { createToken(input: {name: "test", user: $user}) { secret userErrors { message } } }`, "user", name)
	return Client{URL: s.URL, Token: created.At("secret").String()}
}
