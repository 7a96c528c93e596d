package admission

// Measure counts the JSON that is written to it, without checking it.
type Measure struct {
	Bytes int
	// Values counts the items of arrays and the members of objects.
	Values int

	inString, escaped, opened bool
}

func (m *Measure) Write(text []byte) (int, error) {
	for _, c := range text {
		switch {
		case m.escaped:
			m.escaped = false
		case m.inString:
			m.inString, m.escaped = c != '"', c == '\\'
		case c > ' ':
			if c == ',' || m.opened && c != ']' && c != '}' {
				m.Values++
			}
			m.inString, m.opened = c == '"', c == '[' || c == '{'
		}
	}
	m.Bytes += len(text)
	return len(text), nil
}
