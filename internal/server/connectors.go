package server

import (
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/sink/elasticsearch"
	"github.com/sluice/sluice/internal/connector/sink/file"
	"github.com/sluice/sluice/internal/connector/sink/kafka"
	"github.com/sluice/sluice/internal/connector/sink/postgres"
	"github.com/sluice/sluice/internal/connector/sink/sluicedb"
	"github.com/sluice/sluice/internal/connector/sink/sqlserver"
	"github.com/sluice/sluice/internal/connector/sink/webhook"
	"github.com/sluice/sluice/internal/connector/source/datagen"
	"github.com/sluice/sluice/internal/connector/source/kafkasource"
	"github.com/sluice/sluice/internal/connector/source/postgrescdc"
	"github.com/sluice/sluice/internal/datastream/connection"
)

// connectionKinds lists the sources, and makes a sink of each connector.
func connectionKinds(config Config, records sluicedb.Records) []*connection.Kind {
	kinds := []*connection.Kind{
		connection.SourceKind(connection.REST{}),
		connection.SourceKind(datagen.Source{}),
		connection.SourceKind(kafkasource.Source{}),
		connection.SourceKind(postgrescdc.Source{}),
	}
	for _, sink := range append(connectors(config), records) {
		kinds = append(kinds, connection.SinkKind(sink))
	}
	return kinds
}

// connectors lists the outside systems that targets and sinks can write. A new one is a package and a line here.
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
