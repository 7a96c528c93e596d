package httpcall

import "strings"

// WebhookConnector is the name of the http connector. Its URL needs special care, because it is often the endpoint's only
// credential.
const WebhookConnector = "http"

// HiddenPath stands in for a webhook's path and query, for those who may not see them.
const HiddenPath = "/(hidden)"

// HidePath replaces the path and the query of a URL, or of an Endpoint's Location, if it has either.
func HidePath(address string) string {
	host := 0
	if scheme, _, found := strings.Cut(address, "://"); found && !strings.ContainsAny(scheme, "/?") {
		host = len(scheme) + len("://")
	}
	end := strings.IndexAny(address[host:], "/?")
	if end < 0 || address[host+end:] == "/" {
		return address
	}
	return address[:host+end] + HiddenPath
}
