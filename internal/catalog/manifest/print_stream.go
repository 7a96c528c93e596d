package manifest

import "github.com/sluice/sluice/internal/catalog/stream"

// PrintStream prints one stream, whose definition has its target by name, as Query does.
func PrintStream(st *stream.Stream) (string, error) {
	return encode(printable{Kind: kindStream, Metadata: metadata{Name: st.Name, Description: st.Description, Folder: st.FolderName}, Spec: streamSpecOf(st)})
}
