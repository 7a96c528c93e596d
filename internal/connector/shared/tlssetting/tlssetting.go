// Package tlssetting holds the TLS setting that connectors share.
package tlssetting

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/http"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector"
)

// CA names the authorities that a target trusts. It is text and not a path,
// as a target's owner has no files on the server.
var CA = connector.Setting{
	Name: "ca_certificate", Title: "CA certificate", Kind: connector.KindMultiline, Advanced: true,
	Help: "The certificates, as PEM text, of the authorities to trust in place of the system's.",
}

// Config returns a client's configuration, or a fault at CA's name.
func Config(settings connector.Settings) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if text := settings[CA.Name]; text != "" {
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM([]byte(text)) {
			return nil, fault.At(fault.Invalid(
				"this holds no certificate; give the file's text, from -----BEGIN CERTIFICATE----- on and with its line breaks"), CA.Name)
		}
	}
	return config, nil
}

// Explain turns a TLS handshake failure into a fault at the setting to correct: CA, hostSetting, or switchSetting, which turns
// TLS on. It returns other errors unchanged.
func Explain(err error, hostSetting, switchSetting string) error {
	if wrongHost, ok := errors.AsType[x509.HostnameError](err); ok {
		return fault.At(fault.Invalid("%v; use a host name that the server's certificate has", wrongHost), hostSetting)
	}
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fault.At(fault.Invalid(
			"the server's certificate is not trusted (%v); give the certificate of the authority that signed it", untrusted.Err), CA.Name)
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok || errors.Is(err, http.ErrSchemeMismatch) {
		return fault.At(fault.Invalid("the server does not speak TLS on this port; connect without TLS, or to another port"), switchSetting)
	}
	return err
}
