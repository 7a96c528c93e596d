package server

import (
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/file"
	"github.com/sluice/sluice/internal/connector/postgres"
	"github.com/sluice/sluice/internal/connector/sqlserver"
)

// connectors lists the kinds of target. A new one is a package and a line here.
func connectors(config Config) []connector.Connector {
	return []connector.Connector{
		postgres.Connector{},
		sqlserver.Connector{},
		file.Connector{ExportDir: config.ExportDir},
	}
}
