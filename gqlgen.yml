# Resolvers are written by hand, a file for each concept; the compiler finds the missing ones.
schema: [schema.graphql]
exec:
  layout: single-file
  filename: graph/generated/executor.go
  package: generated
model:
  filename: graph/model/generated.go
  package: model

skip_mod_tidy: true
skip_validation: true
omit_gqlgen_version_in_file_notice: true
omit_getters: true
omit_root_models: true
omit_resolver_fields: true
struct_fields_always_pointers: false
omit_slice_element_pointers: true

# Types of these packages serve the GraphQL types of the same name.
autobind: [github.com/sluice/sluice/graph/model]

models:
  ID: {model: [github.com/sluice/sluice/graph/model.ID, github.com/99designs/gqlgen/graphql.UUID]}
  Int: {model: github.com/99designs/gqlgen/graphql.Int}
  Count: {model: github.com/99designs/gqlgen/graphql.Int64}
  DateTime: {model: github.com/sluice/sluice/graph/model.DateTime}
  Literal: {model: github.com/sluice/sluice/graph/model.Literal}
  Object: {model: github.com/99designs/gqlgen/graphql.Map}

  ActionType: {model: github.com/sluice/sluice/graph/model.ActionType}
  ChangeType: {model: github.com/sluice/sluice/graph/model.ChangeType}
  EdgeDirection: {model: github.com/sluice/sluice/graph/model.EdgeDirection}
  ExportMode: {model: github.com/sluice/sluice/graph/model.ExportMode}
  FieldType: {model: github.com/sluice/sluice/graph/model.FieldType}
  OnLeave: {model: github.com/sluice/sluice/graph/model.OnLeave}
  Operator: {model: github.com/sluice/sluice/graph/model.Operator}
  SettingKind: {model: github.com/sluice/sluice/graph/model.SettingKind}

  ActivitySpan: {model: github.com/sluice/sluice/internal/monitor.Span}
  ApplyOutcome: {model: github.com/sluice/sluice/internal/catalog.Outcome}
  ApplyResult: {model: github.com/sluice/sluice/internal/catalog/manifest.Result}
  Column: {model: github.com/sluice/sluice/internal/connector.Column}
  ConnectionKind: {model: github.com/sluice/sluice/internal/datastream/connection.Kind}
  ConnectionType: {model: github.com/sluice/sluice/internal/datastream/connection.Type}
  Connector: {model: github.com/sluice/sluice/internal/connector.Spec}
  ConnectorSetting:
    model: github.com/sluice/sluice/internal/connector.Setting
    fields: {default: {resolver: true}}
  ExistingColumn: {model: github.com/sluice/sluice/internal/connector.ExistingColumn}
  ExistingTable: {model: github.com/sluice/sluice/internal/connector.ExistingTable}
  Export:
    fields: {keepHistory: {fieldName: KeepsHistory}, onLeave: {fieldName: Leaving}, insert: {fieldName: Inserts}}
  ExportRun:
    model: github.com/sluice/sluice/internal/delivery.Run
    fields: {id: {resolver: true}}
  ExportRunState: {model: github.com/sluice/sluice/internal/delivery.RunState}
  Feature: {model: github.com/sluice/sluice/internal/catalog/feature.Feature}
  Field: {model: github.com/sluice/sluice/graph/model.RecordField}
  FlowState: {model: github.com/sluice/sluice/internal/catalog/lifecycle.State}
  Health: {model: github.com/sluice/sluice/internal/connector/target.Health}
  HealthCheck: {model: github.com/sluice/sluice/internal/connector/target.HealthCheck}
  Import:
    model: github.com/sluice/sluice/internal/records/importer.Import
    fields: {error: {resolver: true}}
  ImportProblem: {model: github.com/sluice/sluice/internal/records/importer.Problem}
  ImportState: {model: github.com/sluice/sluice/internal/records/importer.State}
  LineageEdge: {model: github.com/sluice/sluice/internal/catalog.Edge}
  LineageKind: {model: github.com/sluice/sluice/internal/catalog.NodeKind}
  LoadProgress: {model: github.com/sluice/sluice/internal/monitor.Load}
  LogArea: {model: github.com/sluice/sluice/internal/delivery.Area}
  LogSeverity: {model: github.com/sluice/sluice/internal/delivery.Severity}
  LogWhere: {model: github.com/sluice/sluice/internal/delivery.LogFilter}
  ManifestFileInput: {model: github.com/sluice/sluice/internal/catalog/manifest.File}
  Owner: {model: github.com/sluice/sluice/internal/access.Owner}
  Monitoring: {model: github.com/sluice/sluice/internal/monitor.Figures}
  PageInfo: {model: github.com/sluice/sluice/internal/base/page.Info}
  PreviewEnd: {model: github.com/sluice/sluice/internal/datastream/typedstream.PreviewEnd}
  PreviewEvent: {model: github.com/sluice/sluice/internal/datastream/typedstream.PreviewEvent}
  PreviewRecord: {model: github.com/sluice/sluice/internal/datastream/typedstream.PreviewRecord}
  Role:
    model: github.com/sluice/sluice/internal/access.Role
    fields: {levels: {resolver: true}}
  NewColumn: {model: github.com/sluice/sluice/internal/connector/source.Column}
  SourceLag: {model: github.com/sluice/sluice/internal/connector/source.Lag}
  SqlProblem:
    model: github.com/sluice/sluice/internal/datastream/flinksql/syntax.Error
    fields: {message: {fieldName: Cause}}
  StartPosition: {model: github.com/sluice/sluice/internal/datastream/streamlog.Start}
  Stage: {model: github.com/sluice/sluice/internal/monitor.Stage}
  StreamChangeKind: {model: github.com/sluice/sluice/internal/catalog/stream.ChangeKind}
  StreamIndicator: {model: github.com/sluice/sluice/internal/catalog/stream.Indicator}
  StreamSort: {model: github.com/sluice/sluice/internal/catalog/stream.Sort}
  StreamStatus: {model: github.com/sluice/sluice/internal/catalog/stream.Status}
  StreamType: {model: github.com/sluice/sluice/internal/catalog/stream.Type}
  StreamWhere: {model: github.com/sluice/sluice/internal/catalog/stream.Where}
  TargetAction: {model: github.com/sluice/sluice/internal/connector.Action}
  Token: {model: github.com/sluice/sluice/internal/access.Token}
  User:
    model: github.com/sluice/sluice/internal/access.User
    fields: {email: {resolver: true}, levels: {resolver: true}}
  UserErrorCode: {model: github.com/sluice/sluice/internal/base/fault.Code}
  Watermark: {model: github.com/sluice/sluice/internal/datastream/schema.Watermark}

  # Inputs whose Go types in the services have the same shape.
  ActionInput: {model: github.com/sluice/sluice/internal/export/action.Action}
  ExportInput: {model: github.com/sluice/sluice/internal/export/transform.Config}
  FilterInput: {model: github.com/sluice/sluice/internal/export/filter.Node}
  ImportInput: {model: github.com/sluice/sluice/internal/records/importer.Options}
  MappingInput: {model: github.com/sluice/sluice/internal/export/transform.Mapping}
  SchemaFieldInput: {model: github.com/sluice/sluice/internal/datastream/schema.FieldSpec}
  SchemaInput: {model: github.com/sluice/sluice/internal/datastream/schema.Spec}
  SecretInput: {model: github.com/sluice/sluice/internal/datastream/connection.SecretInput}
  WatermarkInput: {model: github.com/sluice/sluice/internal/datastream/schema.Watermark}

  Connection:
    fields: {streams: {resolver: true}}
  Record:
    fields: {properties: {resolver: true}}
  Target:
    fields: {location: {resolver: true}, connector: {fieldName: Spec}}
  RecordInput:
    fields:
      name: {omittable: true}
      displayName: {omittable: true}
      description: {omittable: true}
      codes: {omittable: true}
      tags: {omittable: true}
      aliases: {omittable: true}
  UpdateUserInput:
    fields: {email: {omittable: true}}
  UpdateStreamInput:
    fields:
      description: {omittable: true}
      folder: {omittable: true}
      filter: {omittable: true}
      actions: {omittable: true}
      export: {omittable: true}
      mappings: {omittable: true}
