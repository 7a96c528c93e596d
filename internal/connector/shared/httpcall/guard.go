package httpcall

import (
	"net"
	"net/netip"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/sluice/sluice/internal/base/fault"
)

const connectTimeout = 10 * time.Second

// A cloud's metadata service hands the server's own credentials to whoever can make the server call it.
var (
	refusedRanges = []netip.Prefix{
		netip.MustParsePrefix("169.254.0.0/16"),     // Link-local, and most clouds.
		netip.MustParsePrefix("fe80::/10"),          // Link-local.
		netip.MustParsePrefix("fd00:ec2::/32"),      // AWS.
		netip.MustParsePrefix("fd20:ce::254/128"),   // Google Cloud.
		netip.MustParsePrefix("168.63.129.16/32"),   // Azure.
		netip.MustParsePrefix("100.100.100.200/32"), // Alibaba Cloud.
		netip.MustParsePrefix("192.0.0.192/32"),     // Oracle Cloud.
	}
	refusedNames = []string{"metadata.google.internal", "metadata.goog"}

	// nat64 addresses lead to the IPv4 address in their last four bytes.
	nat64 = netip.MustParsePrefix("64:ff9b::/96")
)

// Dialer refuses link-local and metadata addresses. It checks the address after name resolution, so DNS rebinding cannot bypass
// it.
func Dialer() *net.Dialer {
	return &net.Dialer{
		Timeout: connectTimeout,
		Control: func(_, address string, _ syscall.RawConn) error {
			resolved, err := netip.ParseAddrPort(address)
			if err != nil {
				return err
			}
			return checkAddress(resolved.Addr())
		},
	}
}

func checkHost(host string) error {
	if address, err := netip.ParseAddr(host); err == nil {
		return checkAddress(address)
	}
	if slices.Contains(refusedNames, strings.TrimSuffix(strings.ToLower(host), ".")) {
		return refuse(host)
	}
	return nil
}

func checkAddress(address netip.Addr) error {
	address = address.WithZone("").Unmap() // No prefix contains an address in either form.
	if nat64.Contains(address) {
		address = netip.AddrFrom4([4]byte(address.AsSlice()[12:]))
	}
	if slices.ContainsFunc(refusedRanges, func(refused netip.Prefix) bool { return refused.Contains(address) }) {
		return refuse(address.String())
	}
	return nil
}

func refuse(host string) error {
	return fault.Invalid("%s is a link-local or cloud metadata address, which Sluice does not call; use another host", host)
}
