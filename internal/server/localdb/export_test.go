package localdb

// Tests use these to keep away from the real download.
var (
	FindInstalled = findInstalled
	Download      = download
)
