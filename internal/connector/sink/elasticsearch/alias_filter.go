package elasticsearch

import (
	"encoding/json"
	"maps"
	"path"
	"slices"
)

// anyField stands for the fields of a query that does not name them plainly, such as a script or a query string.
const anyField = "*"

var (
	// compoundQueries hold other queries, under one of clauseNames.
	compoundQueries = []string{"bool", "constant_score", "nested", "dis_max", "boosting"}
	clauseNames     = []string{"must", "must_not", "should", "filter", "query", "queries", "positive", "negative"}
	// fieldQueries have the name of their field as a key.
	fieldQueries = []string{
		"term", "terms", "range", "prefix", "wildcard", "regexp", "fuzzy", "match", "match_phrase", "match_phrase_prefix", "match_bool_prefix",
	}
	fieldlessQueries = []string{"ids", "match_all", "match_none"}
)

// reads returns those of some fields that the alias's filter reads, or may read.
func (d aliasDefinition) reads(fields []string) []string {
	var filter any
	_ = json.Unmarshal(d["filter"], &filter) // An alias without a filter reads no field.
	patterns := fieldPatterns(filter)
	return slices.DeleteFunc(slices.Clone(fields), func(field string) bool {
		return !slices.ContainsFunc(patterns, func(pattern string) bool { return isWithin(field, pattern) || matches(pattern, field) })
	})
}

// fieldPatterns returns the names, which may have wildcards, of the fields in a query or a list of queries.
func fieldPatterns(query any) (patterns []string) {
	list, _ := query.([]any)
	for _, clause := range list {
		patterns = append(patterns, fieldPatterns(clause)...)
	}
	single, _ := query.(object)
	for kind := range single {
		body := member(single, kind)
		switch field, named := body["field"].(string); {
		case slices.Contains(compoundQueries, kind):
			for _, name := range clauseNames {
				patterns = append(patterns, fieldPatterns(body[name])...)
			}
		case slices.Contains(fieldQueries, kind):
			patterns = slices.AppendSeq(patterns, maps.Keys(body))
		case kind == "exists" && named:
			patterns = append(patterns, field)
		case !slices.Contains(fieldlessQueries, kind):
			patterns = append(patterns, anyField)
		}
	}
	return patterns
}

// matches reports whether a name fits a pattern with wildcards.
func matches(pattern, name string) bool {
	matched, _ := path.Match(pattern, name) // A malformed pattern matches nothing.
	return matched || pattern == anyField
}
