package servertest

import (
	"encoding/json"
	"strconv"
	"strings"
)

// JSON is a part of a response.
type JSON struct{ Value any }

// At follows a path of names and indexes, such as "nodes.0.name". What is not there is null.
func (j JSON) At(path string) JSON {
	for step := range strings.SplitSeq(path, ".") {
		if index, err := strconv.Atoi(step); err == nil && index < len(j.Items()) {
			j = j.Items()[index]
		} else {
			members, _ := j.Value.(map[string]any)
			j = JSON{members[step]}
		}
	}
	return j
}

// Items returns the elements of a list.
func (j JSON) Items() []JSON {
	list, _ := j.Value.([]any)
	items := make([]JSON, len(list))
	for i, item := range list {
		items[i] = JSON{item}
	}
	return items
}

// Each returns the text at a path in each element of a list.
func (j JSON) Each(path string) []string {
	texts := []string{}
	for _, item := range j.Items() {
		texts = append(texts, item.At(path).String())
	}
	return texts
}

// String returns a string as it is, and anything else as JSON.
func (j JSON) String() string {
	if text, ok := j.Value.(string); ok {
		return text
	}
	data, _ := json.Marshal(j.Value) // It came from JSON.
	return string(data)
}

// Int returns a whole number, or 0 for anything else.
func (j JSON) Int() int {
	n, _ := strconv.Atoi(j.String())
	return n
}
