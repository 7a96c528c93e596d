package sqlserver

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
)

// azureDomains are those of Azure SQL's servers, in the public cloud and in the sovereign ones.
var azureDomains = []string{
	".database.windows.net", ".database.fabric.microsoft.com", ".database.usgovcloudapi.net", ".database.chinacloudapi.cn",
}

func isAzureSQL(host string) bool {
	return slices.ContainsFunc(azureDomains, func(domain string) bool { return strings.HasSuffix(strings.ToLower(host), domain) })
}

// Reach implements connector.Sleeper. For Azure SQL it only opens a TCP connection. Any sign-in wakes a serverless database, and
// only a sign-in could tell whether the database is serverless.
func (t *target) Reach(ctx context.Context) error {
	config := t.login.config
	name := config.Host
	if config.TLSConfig != nil && config.TLSConfig.ServerName != "" { // The host may be an alias or a private address.
		name = config.TLSConfig.ServerName
	}
	if !isAzureSQL(name) || config.Port == 0 {
		return t.Check(ctx)
	}
	conn, err := (&net.Dialer{Timeout: loginTimeout}).DialContext(ctx, "tcp", net.JoinHostPort(config.Host, strconv.FormatUint(config.Port, 10)))
	if err != nil {
		return fmt.Errorf("reach Azure SQL: %w", err)
	}
	return conn.Close()
}
