package client

import "encoding/json"

// Name is a linked object, of which only the name is asked for.
type Name string

// UnmarshalJSON reads the object.
func (n *Name) UnmarshalJSON(data []byte) error {
	var object struct{ Name string }
	err := json.Unmarshal(data, &object)
	*n = Name(object.Name)
	return err
}

// Pairs is a list of named texts, by name.
type Pairs map[string]string

// UnmarshalJSON reads the list.
func (p *Pairs) UnmarshalJSON(data []byte) error {
	var list []PairInput
	err := json.Unmarshal(data, &list)
	*p = make(Pairs, len(list))
	for _, pair := range list {
		(*p)[pair.Name] = pair.Value
	}
	return err
}

// Clearable is an optional text in an edit. "" is sent as null, which removes the value.
type Clearable string

// MarshalJSON writes the text, or null.
func (c Clearable) MarshalJSON() ([]byte, error) {
	if c == "" {
		return []byte("null"), nil
	}
	return json.Marshal(string(c))
}

// Value is the exact text of a typed value.
type Value struct {
	Type FieldType
	Text string
}

// MarshalJSON writes the value as its own JSON type. A number keeps every digit.
func (v Value) MarshalJSON() ([]byte, error) {
	switch v.Type {
	case FieldTypeInteger, FieldTypeNumber, FieldTypeBoolean, FieldTypeJson, FieldTypeList:
		if json.Valid([]byte(v.Text)) {
			return []byte(v.Text), nil
		}
	}
	return json.Marshal(v.Text)
}

// Properties are a record's values, by vocabulary key.
type Properties map[string]Value

// UnmarshalJSON reads the API's list of properties.
func (p *Properties) UnmarshalJSON(data []byte) error {
	var list []struct {
		Key, Value string
		Type       FieldType
	}
	err := json.Unmarshal(data, &list)
	*p = make(Properties, len(list))
	for _, property := range list {
		(*p)[property.Key] = Value{Type: property.Type, Text: property.Value}
	}
	return err
}

// TargetState is RUNNING for what is active, and STOPPED for what is not.
type TargetState FlowState

// UnmarshalJSON reads whether it is active.
func (s *TargetState) UnmarshalJSON(data []byte) error {
	var active bool
	err := json.Unmarshal(data, &active)
	*s = TargetState(FlowStateStopped)
	if active {
		*s = TargetState(FlowStateRunning)
	}
	return err
}
