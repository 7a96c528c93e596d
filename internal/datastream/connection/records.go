package connection

import (
	"context"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/records/field"
)

// WritersOf returns the sinks that make golden records of a code's type and origin, by name. It is for other services, and checks no access.
func (s *Service) WritersOf(ctx context.Context, q database.Querier, code field.Code) ([]*Connection, error) {
	var connectors []string
	for _, kind := range s.kinds {
		if kind.WritesRecords {
			connectors = append(connectors, kind.Name)
		}
	}
	sinks, err := s.query(ctx, q, "connector = any($1) order by name", connectors)
	return slices.DeleteFunc(sinks, func(c *Connection) bool {
		n, _ := field.NewNaming(c.settings.Given["entity_type"], c.settings.Given["origin"], "") // It was checked on save.
		return !strings.HasPrefix(string(code), n.EntityType+"#"+n.Origin+":")
	}), err
}
