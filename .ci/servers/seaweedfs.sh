# shellcheck shell=bash disable=SC2154
# S3 for the file connector's tests, unless SLUICE_TEST_S3_ENDPOINT names a server already.
export AWS_EC2_METADATA_DISABLED=true
if [[ -z ${SLUICE_TEST_S3_ENDPOINT-} ]]; then
  need_conda seaweedfs=4.18
  export SLUICE_TEST_S3_ENDPOINT=http://127.0.0.1:21333 SLUICE_TEST_S3_ACCESS_KEY_ID=test SLUICE_TEST_S3_SECRET_ACCESS_KEY=testsecret
  weed=$scratch/seaweedfs
  mkdir -p "$weed/data"
  printf '{"identities":[{"name":"test","credentials":[{"accessKey":"%s","secretKey":"%s"}],"actions":["Admin","Read","Write","List"]}]}' \
    "$SLUICE_TEST_S3_ACCESS_KEY_ID" "$SLUICE_TEST_S3_SECRET_ACCESS_KEY" >"$weed/s3.json"
  serve seaweedfs "$conda_prefix/bin/weed" -logdir="$weed" server -dir="$weed/data" -ip=127.0.0.1 -ip.bind=127.0.0.1 \
    -master.telemetry=false -master.port=21330 -master.port.grpc=21340 -master.volumeSizeLimitMB=64 \
    -volume.port=21331 -volume.port.grpc=21341 -volume.max=100 -volume.preStopSeconds=0 \
    -filer -filer.port=21332 -filer.port.grpc=21342 -filer.localSocket="$weed/filer.sock" \
    -s3 -s3.port=21333 -s3.port.grpc=21343 -s3.port.iceberg=0 -s3.localSocket="$weed/s3.sock" -s3.config="$weed/s3.json"
  await seaweedfs bash -c ': </dev/tcp/127.0.0.1/21333'
fi
