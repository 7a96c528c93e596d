package connection

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/target"
)

// The properties of a sink that writes to a table which someone else owns.
const (
	settingMatchOn = "match_on"
	settingOnLeave = "on_leave"
	settingInsert  = "insert"
)

var existingTableSettings = []connector.Setting{
	{
		Name: settingMatchOn, Title: "Match on", Kind: connector.KindText,
		Help: "For a table that someone else owns: the fields of a unique key of it, with commas between them. Only the stream's fields are written.",
	},
	{
		Name: settingOnLeave, Title: "On leave", Kind: connector.KindChoice, Choices: connector.OnLeaveChoices, Advanced: true,
		Help: "With match_on, what a deletion does to its row. By default a row that Sluice inserted is deleted, and one that it found stays.",
	},
	{
		Name: settingInsert, Title: "Insert", Kind: connector.KindBoolean, Default: "true", Advanced: true,
		Help: "With match_on, whether a missing row is inserted.",
	},
}

// matchOf reads the properties for an existing table. A fault's path is a property's name.
func matchOf(settings connector.Settings, keyed bool) (connector.Match, error) {
	match := connector.Match{
		On:      settings.List(settingMatchOn, ","),
		OnLeave: cmp.Or(connector.OnLeave(settings[settingOnLeave]), connector.LeaveDeleteOwn), Insert: settings[settingInsert] != "false",
	}
	switch {
	case match.On != nil && !keyed:
		return match, fault.At(fault.Invalid("match_on needs a change stream, whose primary key tells one record from another; "+
			"make one in a pipeline, with to_change"), settingMatchOn)
	case match.On != nil:
		return match, nil
	case match.OnLeave != connector.LeaveDeleteOwn || !match.Insert:
		return match, fault.At(fault.Invalid("on_leave and insert are for an existing table; name its key in match_on, or remove them"), settingMatchOn)
	}
	return connector.Match{}, nil
}

// checkExisting checks the real table and the caller's rights, unless the stored connection writes the same already.
// A field that its stream gains counts as a change, as it would overwrite another column.
func (s *Service) checkExisting(ctx context.Context, tx *catalog.Tx, k *sink, container connector.Container) error {
	stored, err := s.query(ctx, tx, "id = $1", k.ID)
	if err != nil {
		return err
	}
	reserved, err := target.ReservedColumns(ctx, tx, k.place)
	if err != nil {
		return err
	}
	if reserved != nil && len(stored) > 0 && !k.isReconfigured(stored[0]) {
		if slices.Equal(reserved, container.MatchedColumns()) {
			return nil
		}
		gained := slices.DeleteFunc(container.MatchedColumns(), func(name string) bool { return slices.Contains(reserved, name) })
		if len(gained) > 0 {
			tx.Loses("connection %q would also overwrite %s in table %q, whoever wrote the values there", k.Name, strings.Join(gained, ", "), container.Name)
		}
	}
	if k.TargetID != "" {
		err = k.target.RequireMayMatch(ctx, tx)
	} else {
		err = k.mayConfigure(ctx)
	}
	if err != nil {
		return err
	}
	if err := k.target.ReserveColumns(ctx, tx, k.ID, k.place, container); err != nil {
		return err
	}
	return k.target.RequireOurs(tx, container)
}

// overwriteNotices say what the owner of an existing table loses by a connection. A sink has no plan that would count it.
func (s *Service) overwriteNotices(ctx context.Context, tx *catalog.Tx, c *Connection) (notices []string, err error) {
	if c.Connector.Type != Sink || c.settings.Given[settingMatchOn] == "" {
		return nil, nil
	}
	k, err := s.sinkOf(ctx, tx, c)
	if err != nil {
		return nil, err
	}
	container := k.definition.container()
	if columns := container.MatchedColumns(); len(columns) > 0 {
		notices = append(notices, fmt.Sprintf("In each row of table %q that matches a record, these columns are overwritten, whoever wrote them: %s. No copy is kept.",
			container.Name, strings.Join(columns, ", ")))
	}
	if loss := container.Match.OnLeave.Loss(); loss != "" {
		notices = append(notices, loss)
	}
	return notices, nil
}

// retireFromTable is called when a connection has been deleted, or has left the table that c names.
func (s *Service) retireFromTable(ctx context.Context, c *Connection) {
	if c.settings.Given[settingMatchOn] == "" {
		return
	}
	k, err := s.sinkOf(ctx, s.pool, c)
	if err != nil {
		s.log.Warn("a sink could not retire from its table", "connection", c.Name, "error", err)
		return
	}
	k.target.Retire(ctx, k.definition.container())
}
