package kafkasource

import (
	"encoding/json"
	"fmt"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/source"
)

// message is a record of the topic. Its JSON is a Reject's payload.
type message struct {
	Partition int32 `json:"partition"`
	// Partitions is how many the topic had.
	Partitions int   `json:"partitions"`
	Offset     int64 `json:"offset"`
	Key        blob  `json:"key"`
	// Value is nil in a tombstone.
	Value blob `json:"value"`
}

// blob is written as a string if PostgreSQL can hold that, and else as {"base64": "..."}.
type blob []byte

type binaryBlob struct {
	Base64 []byte `json:"base64"`
}

func (b blob) MarshalJSON() ([]byte, error) {
	switch text := string(b); {
	case b == nil:
		return []byte("null"), nil
	case value.CheckText(text) == nil:
		return value.AppendJSONString(nil, text), nil
	}
	return json.Marshal(binaryBlob{b})
}

func (b *blob) UnmarshalJSON(data []byte) error {
	var text *string
	if json.Unmarshal(data, &text) == nil {
		if text != nil {
			*b = append(blob{}, *text...)
		}
		return nil
	}
	var binary binaryBlob
	err := json.Unmarshal(data, &binary)
	*b = binary.Base64
	return err
}

// Decode implements source.Source.
func (Source) Decode(settings connector.Settings, bindings []source.Binding, payload json.RawMessage) ([]source.Change, error) {
	_, d, err := bind(settings, bindings)
	if err != nil {
		return nil, err
	}
	var m message
	if err := json.Unmarshal(payload, &m); err != nil {
		return nil, fmt.Errorf("read a parked message: %w", err)
	}
	change, err := d.decode(m)
	if err != nil || change == nil {
		return nil, err
	}
	return []source.Change{*change}, nil
}
