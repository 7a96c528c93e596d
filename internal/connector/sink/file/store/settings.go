package store

import "github.com/sluice/sluice/internal/connector"

const (
	settingURL      = "url"
	settingEndpoint = "endpoint"

	settingRegion       = "region"
	settingAccessKeyID  = "access_key_id"
	settingSecretKey    = "secret_access_key"
	settingSessionToken = "session_token"

	settingAccount          = "storage_account"
	settingAccountKey       = "account_key"
	settingSASToken         = "sas_token"
	settingConnectionString = "connection_string"
)

// URLSetting declares where the files go.
var URLSetting = connector.Setting{
	Name: settingURL, Title: "Folder or URL", Kind: connector.KindURL, Required: true,
	Help: "A path under the server's export directory, s3://bucket/prefix or azblob://container/prefix.",
}

// AccessSettings declares how to reach S3 and Azure. Settings for another kind of storage are ignored.
var AccessSettings = []connector.Setting{
	{
		Name: settingEndpoint, Title: "Endpoint", Kind: connector.KindURL, Advanced: true,
		Help: "The address of an S3-compatible server, or of an Azure account's blob service if it is not the usual one.",
	},
	{
		Name: settingRegion, Title: "S3 region", Kind: connector.KindText, Advanced: true,
		Help: "The bucket's region. By default it is the server's AWS_REGION, or us-east-1.",
	},
	{
		Name: settingAccessKeyID, Title: "S3 access key ID", Kind: connector.KindText, Advanced: true,
		Help: "Without it, the server's own AWS credentials are used.",
	},
	{
		Name: settingSecretKey, Title: "S3 secret access key", Kind: connector.KindText, Secret: true, Advanced: true,
		Help: "The secret of the access key.",
	},
	{
		Name: settingSessionToken, Title: "S3 session token", Kind: connector.KindText, Secret: true, Advanced: true,
		Help: "The token of a temporary access key.",
	},
	{
		Name: settingAccount, Title: "Azure storage account", Kind: connector.KindText, Advanced: true,
		Help: "The account's name. By default it is the server's AZURE_STORAGE_ACCOUNT.",
	},
	{
		Name: settingAccountKey, Title: "Azure account key", Kind: connector.KindText, Secret: true, Advanced: true,
		Help: "One of the account's access keys. With no key, token or connection string, the server's AZURE_STORAGE_ variables are used.",
	},
	{
		Name: settingSASToken, Title: "Azure SAS token", Kind: connector.KindText, Secret: true, Advanced: true,
		Help: "A shared access signature that may read, write and delete, in place of the account key.",
	},
	{
		Name: settingConnectionString, Title: "Azure connection string", Kind: connector.KindText, Secret: true, Advanced: true,
		Help: "The account's connection string, in place of its name, endpoint and key.",
	},
}
