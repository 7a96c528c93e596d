package sqlserver

import (
	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/microsoft/go-mssqldb/msdsn"

	"github.com/sluice/sluice/internal/connector"
)

// SignInOf shows how a target would sign in. Really doing so would reach Microsoft Entra.
func SignInOf(t connector.Target) (msdsn.Config, azcore.TokenCredential) {
	login := t.(*target).login
	return login.config, login.credential
}
