package manifest

import (
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/sluice/sluice/internal/base/fault"
)

// File is YAML text, of any number of documents.
type File struct{ Name, Content string }

// document is one YAML document. It knows its file, for messages.
type document struct {
	file string
	root *yaml.Node
	// variables has what the client sent along, which includes the files that secrets name.
	variables map[string]string
	// holdsData marks an append or change stream.
	holdsData bool
	// part is set if the document stands for one of a connection's stream mappings.
	part *part
	envelope[yaml.Node]
}

// envelope is what all kinds of document share.
type envelope[Part any] struct {
	Kind     string   `yaml:"kind"`
	Metadata metadata `yaml:"metadata"`
	// SpecVersion and Status are accepted and not read.
	SpecVersion string `yaml:"spec_version,omitempty"`
	Spec        Part   `yaml:"spec"`
	Status      Part   `yaml:"status,omitempty"`
}

type metadata struct {
	Name        string `yaml:"name"`
	Description string `yaml:"description,omitempty"`
	Folder      string `yaml:"folder,omitempty"`
	// ID and Tags are accepted and not kept.
	ID   string            `yaml:"id,omitempty"`
	Tags map[string]string `yaml:"tags,omitempty"`
}

func parse(files []File, variables map[string]string) ([]*document, error) {
	var documents []*document
	var faults []error
	if err := checkFiles(files); err != nil {
		return nil, err
	}
	expanded := expansion{variables: variables}
	for _, file := range files {
		for decoder := yaml.NewDecoder(strings.NewReader(file.Content)); ; {
			var node yaml.Node
			if err := decoder.Decode(&node); errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				faults = append(faults, syntaxFault(file, err))
				break
			}
			d := &document{file: file.Name, root: node.Content[0], variables: variables}
			if isNull(d.root) {
				continue
			}
			documents = append(documents, d)
			if len(documents) > MaxDocuments {
				return nil, fault.Limit("the files have more than the %d documents that one apply takes; apply them in parts", MaxDocuments)
			}
			err := expanded.add(d.root, 0)
			if fault.Has(err, fault.CodeLimit) {
				return nil, d.locate(err)
			}
			if err == nil {
				err = errors.Join(expand(d.root, variables), decode(d.root, &d.envelope))
			}
			faults = append(faults, d.locate(err))
		}
	}
	return documents, errors.Join(faults...)
}

var unquotedReference = regexp.MustCompile(`[{\[,][^{}\n]*: *\$\{`)

func syntaxFault(file File, err error) error {
	hint := ""
	if unquotedReference.MatchString(file.Content) {
		hint = `; inside { } or [ ], a reference needs quotes: "${NAME}"`
	}
	return fault.Invalid("%s: this is not valid YAML: %s%s", file.Name, strings.TrimPrefix(err.Error(), "yaml: "), hint)
}

// reference matches ${NAME}, and $${NAME}, which stands for those characters themselves.
var reference = regexp.MustCompile(`\$?\$\{[A-Za-z_][A-Za-z0-9_]*\}`)

// expand replaces the references in values. It runs after parsing, so a variable's text stays text.
func expand(node *yaml.Node, variables map[string]string) error {
	var faults []error
	for i, child := range node.Content {
		switch {
		case node.Kind == yaml.SequenceNode:
			faults = append(faults, fault.At(expand(child, variables), i))
		case i%2 == 1:
			faults = append(faults, fault.At(expand(child, variables), node.Content[i-1].Value))
		}
	}
	if splitLargeMapping(node); !strings.Contains(node.Value, "${") {
		return errors.Join(faults...)
	}
	node.Value = reference.ReplaceAllStringFunc(node.Value, func(match string) string {
		if strings.HasPrefix(match, "$$") {
			return match[1:]
		}
		name := match[2 : len(match)-1]
		text, isSet := variables[name]
		if !isSet {
			faults = append(faults, fault.Invalid("the variable %s is not set; set it, or write $%s for the text itself", name, match))
		}
		return text
	})
	return errors.Join(faults...)
}

// escape is the reverse of expand, for text that is printed.
func escape(node *yaml.Node) {
	for i, child := range node.Content {
		if node.Kind != yaml.MappingNode || i%2 == 1 {
			escape(child)
		}
	}
	node.Value = reference.ReplaceAllString(node.Value, "$$$0")
}

// locate starts the message of each fault, whose path is in the document, with the file and the line.
func (d *document) locate(err error) error {
	faults := fault.List(err)
	if faults == nil {
		return err
	}
	faults = faults[:min(len(faults), maxFaults)]
	located := make([]error, len(faults))
	for i, e := range faults {
		subject := ""
		if d.Kind != "" && d.Metadata.Name != "" {
			subject = d.Kind + " " + fault.Quote(d.Metadata.Name) + ": "
		}
		located[i] = &fault.Error{Code: e.Code, Message: d.file + ":" + strconv.Itoa(lineOf(d.root, e.Path)) + ": " + subject + e.Error()}
	}
	return errors.Join(located...)
}

// lineOf follows a path as far as the document has it.
func lineOf(node *yaml.Node, path []string) int {
	for i, child := range node.Content {
		switch {
		case len(path) == 0:
		case node.Kind == yaml.SequenceNode && strconv.Itoa(i) == path[0]:
			return lineOf(child, path[1:])
		case node.Kind == yaml.MappingNode && i%2 == 0 && child.Value == path[0] && len(path) == 1:
			return child.Line
		case node.Kind == yaml.MappingNode && i%2 == 0 && child.Value == path[0]:
			return lineOf(node.Content[i+1], path[1:])
		}
	}
	return node.Line
}

// member returns what a path of names leads to, without checking anything else; the zero node if there is none.
func member(node *yaml.Node, path ...string) *yaml.Node {
	for _, name := range path {
		var members map[string]yaml.Node
		_ = node.Decode(&members) // What is misshapen is reported when the document is applied.
		node = new(members[name])
	}
	return node
}
