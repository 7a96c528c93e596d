package server

import (
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/elasticsearch"
	"github.com/sluice/sluice/internal/connector/file"
	"github.com/sluice/sluice/internal/connector/kafka"
	"github.com/sluice/sluice/internal/connector/postgres"
	"github.com/sluice/sluice/internal/connector/sqlserver"
	"github.com/sluice/sluice/internal/connector/webhook"
)

// connectors lists the kinds of target. A new one is a package and a line here.
func connectors(config Config) []connector.Connector {
	return []connector.Connector{
		postgres.Connector{},
		sqlserver.Connector{},
		elasticsearch.Connector{},
		file.Connector{ExportDir: config.ExportDir},
		webhook.Connector{},
		kafka.Connector{},
	}
}
