package sqlserver

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"
)

// frame wraps a script in a transaction, and locks its container against other scripts. XACT_ABORT rolls back a cancelled
// request, and CATCH an error in a nested statement.
const frame = `set nocount on;
set xact_abort on;
set lock_timeout 5000;
begin try
begin transaction;
declare @locked int;
exec @locked = sp_getapplock @Resource = @lock, @LockMode = 'Exclusive', @LockOwner = 'Transaction', @LockTimeout = 5000;
if @locked < 0 throw %d, 'Another write has held this table for 5 s.', 1;

%s

%s transaction;
end try
begin catch
if @@trancount > 0 rollback transaction;
throw;
end catch;`

// script is one transaction in one request.
type script struct {
	target     *target
	statements []string
	args       []any
	// trial rolls the script back at its end.
	trial bool
}

// newScript starts a script that waits for any other with that subject in the schema.
func (t *target) newScript(subject string) *script {
	hash := sha256.Sum256([]byte(fold(quote(t.schema, subject))))
	return &script{target: t, args: []any{text("lock", fmt.Sprintf("sluice %x", hash[:12]))}}
}

func (s *script) add(statement string, args ...any) {
	s.statements = append(s.statements, statement)
	s.args = append(s.args, args...)
}

// addNested adds statements that are compiled only when they run, so they can use columns that the script has added.
func (s *script) addNested(statements ...string) {
	if len(statements) > 0 {
		name := fmt.Sprint("sql", len(s.statements))
		s.add("exec sp_executesql @"+name+";", text(name, strings.Join(statements, "\n")))
	}
}

func (s *script) run(ctx context.Context) ([][]string, error) {
	end := "commit"
	if s.trial {
		end = "rollback"
	}
	return request(ctx, s.target.pool, fmt.Sprintf(frame, errorBusy, strings.Join(s.statements, "\n"), end), s.args...)
}

// quote returns a name of one or more parts as an identifier.
func quote(parts ...string) string { return strings.Join(quoteEach(parts), ".") }

func quoteAll(names []string) string { return strings.Join(quoteEach(names), ", ") }

func quoteEach(names []string) []string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = "[" + strings.ReplaceAll(name, "]", "]]") + "]"
	}
	return quoted
}

// literal quotes a checked name as a string.
func literal(name string) string { return "N'" + strings.ReplaceAll(name, "'", "''") + "'" }
