schema: ../../../schema.graphql
operations: operations/*.graphql
generated: generated.go
package: client
optional: pointer
casing:
  default: auto_camel_case
  all_enums: default
bindings:
  Count: {type: int64}
  DateTime: {type: time.Time}
  Literal: {type: string}
  Object: {type: encoding/json.RawMessage}
  Upload: {type: github.com/sluice/sluice/internal/cli/client.Upload}
  PageInfo:
    type: github.com/sluice/sluice/internal/cli/client.PageInfo
    expect_exact_fields: "{ hasNextPage endCursor }"
  UserError:
    type: github.com/sluice/sluice/internal/cli/client.UserError
    expect_exact_fields: "{ code field message }"
