# shellcheck shell=bash disable=SC2154
# Azure Blob for the file connector's tests, unless SLUICE_TEST_AZURE_ENDPOINT names a server already.
if [[ -z ${SLUICE_TEST_AZURE_ENDPOINT-} ]]; then
  need_npm .ci/servers/azurite azurite
  export SLUICE_TEST_AZURE_ENDPOINT=http://127.0.0.1:21100/test SLUICE_TEST_AZURE_ACCOUNT=test SLUICE_TEST_AZURE_KEY=dGVzdGtleQ==
  # The Azure SDK asks for a newer API version than Azurite knows.
  serve azurite env "AZURITE_ACCOUNTS=$SLUICE_TEST_AZURE_ACCOUNT:$SLUICE_TEST_AZURE_KEY" \
    node "$cache/azurite/node_modules/azurite/dist/src/blob/main.js" --blobHost 127.0.0.1 --blobPort 21100 \
    --location "$scratch/azurite" --disableTelemetry --skipApiVersionCheck --silent
  await azurite grep -q 'successfully listens' "$scratch/azurite.log"
fi
