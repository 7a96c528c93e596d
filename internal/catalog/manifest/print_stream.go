package manifest

import (
	"strings"

	"github.com/sluice/sluice/internal/catalog/stream"
	"github.com/sluice/sluice/internal/export/filter"
)

// PrintStream prints a saved definition, which has its target by name, as Query does. The terms that it uses follow, as they were then.
func PrintStream(st *stream.Stream) (string, error) {
	documents := []printable{{Kind: kindStream, Metadata: metadata{Name: st.Name, Description: st.Description, Folder: st.FolderName}, Spec: streamSpecOf(st)}}
	for _, reference := range filter.WithInnerTerms(st.Definition.Terms()) {
		documents = append(documents, printable{Kind: kindTerm, Metadata: metadata{Name: *reference.Term}, Spec: termSpec{reference.TermFilter().AsWritten()}})
	}
	printed := make([]string, len(documents))
	for i, d := range documents {
		text, err := encode(d)
		if err != nil {
			return "", err
		}
		printed[i] = text
	}
	return strings.Join(printed, "---\n"), nil
}
