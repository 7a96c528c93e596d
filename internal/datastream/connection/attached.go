package connection

import (
	"context"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/catalog"
)

// AttachedTo returns the connections of one type that write or read a stream, by name. It is for other services, and checks no access.
func (s *Service) AttachedTo(ctx context.Context, q database.Querier, streamID string, direction Type) ([]*Connection, error) {
	return s.query(ctx, q, "type = $2 and id in (select connection_id from connection_stream where stream_id = $1) order by name", streamID, direction)
}

// RecordKey returns the fields that a records sink has been told to make its records' keys of, or nil for the primary key.
func (c *Connection) RecordKey() []string { return c.settings.Given.List("key", ",") }

// NameSettings returns the properties that name a sink's container.
func (s *Service) NameSettings() (names []string) {
	for _, kind := range s.kinds {
		names = append(names, kind.NameSetting)
	}
	return names
}

// Renaming implements typedstream.Connections.
func (s *Service) Renaming(ctx context.Context, tx *catalog.Tx, streamID, from, to string) error {
	sources, err := s.AttachedTo(ctx, tx, streamID, Source)
	for _, c := range sources {
		if c.Connector.IgnoresUnknownFields {
			tx.Loses("connection %q would leave out the values that still arrive as %q; have its producers send %q first", c.Name, from, to)
		}
	}
	return err
}
