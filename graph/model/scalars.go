package model

import (
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/99designs/gqlgen/graphql"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/export/action"
	"github.com/sluice/sluice/internal/export/filter"
	"github.com/sluice/sluice/internal/export/transform"
)

// gqlgen finds the functions of this file by their names.

// MarshalDateTime writes an instant in UTC.
func MarshalDateTime(t time.Time) graphql.Marshaler {
	return graphql.MarshalString(value.OfTime(t).Text)
}

// UnmarshalDateTime reads an instant as records' values are read.
func UnmarshalDateTime(v any) (time.Time, error) {
	text, _ := v.(string)
	t, err := value.ParseTime(text)
	if err != nil {
		return t, errors.New("this " + err.Error())
	}
	return t, nil
}

// MarshalID writes an id.
func MarshalID(id string) graphql.Marshaler { return graphql.MarshalID(id) }

// UnmarshalID reads an id. Null, which gqlgen would read as the word, is no id.
func UnmarshalID(v any) (string, error) {
	if v == nil {
		return "", nil
	}
	return graphql.UnmarshalID(v)
}

// MarshalLiteral writes a literal as a string.
func MarshalLiteral(text string) graphql.Marshaler { return graphql.MarshalString(text) }

// UnmarshalLiteral returns a string, number or boolean as it was written.
func UnmarshalLiteral(v any) (string, error) {
	switch v := v.(type) {
	case string:
		return v, nil
	case json.Number:
		return v.String(), nil
	case bool:
		return strconv.FormatBool(v), nil
	}
	return "", errors.New("this must be a string, a number or a boolean")
}

// These enums are in upper case in GraphQL only.

func marshalEnum[T ~string](v T) graphql.Marshaler {
	return graphql.MarshalString(strings.ToUpper(string(v)))
}

func unmarshalEnum[T ~string](v any) (T, error) {
	text, err := graphql.UnmarshalString(v)
	return T(strings.ToLower(text)), err
}

// MarshalActionType writes an ActionType.
func MarshalActionType(v action.Type) graphql.Marshaler { return marshalEnum(v) }

// UnmarshalActionType reads an ActionType.
func UnmarshalActionType(v any) (action.Type, error) { return unmarshalEnum[action.Type](v) }

// MarshalChangeType writes a ChangeType.
func MarshalChangeType(v connector.Change) graphql.Marshaler { return marshalEnum(v) }

// UnmarshalChangeType is required by gqlgen. No input has a ChangeType.
func UnmarshalChangeType(any) (connector.Change, error) { return "", errors.ErrUnsupported }

// MarshalEdgeDirection writes an EdgeDirection.
func MarshalEdgeDirection(v transform.Direction) graphql.Marshaler { return marshalEnum(v) }

// UnmarshalEdgeDirection reads an EdgeDirection.
func UnmarshalEdgeDirection(v any) (transform.Direction, error) {
	return unmarshalEnum[transform.Direction](v)
}

// MarshalExportMode writes an ExportMode.
func MarshalExportMode(v connector.Mode) graphql.Marshaler { return marshalEnum(v) }

// UnmarshalExportMode reads an ExportMode.
func UnmarshalExportMode(v any) (connector.Mode, error) { return unmarshalEnum[connector.Mode](v) }

// MarshalFieldType writes a FieldType.
func MarshalFieldType(v value.Type) graphql.Marshaler { return marshalEnum(v) }

// UnmarshalFieldType reads a FieldType.
func UnmarshalFieldType(v any) (value.Type, error) { return unmarshalEnum[value.Type](v) }

// MarshalOnLeave writes an OnLeave.
func MarshalOnLeave(v connector.OnLeave) graphql.Marshaler { return marshalEnum(v) }

// UnmarshalOnLeave reads an OnLeave.
func UnmarshalOnLeave(v any) (connector.OnLeave, error) { return unmarshalEnum[connector.OnLeave](v) }

// MarshalOperator writes an Operator.
func MarshalOperator(v filter.Op) graphql.Marshaler { return marshalEnum(v) }

// UnmarshalOperator reads an Operator.
func UnmarshalOperator(v any) (filter.Op, error) { return unmarshalEnum[filter.Op](v) }

// MarshalSettingKind writes a SettingKind.
func MarshalSettingKind(v connector.SettingKind) graphql.Marshaler { return marshalEnum(v) }

// UnmarshalSettingKind reads a SettingKind.
func UnmarshalSettingKind(v any) (connector.SettingKind, error) {
	return unmarshalEnum[connector.SettingKind](v)
}
