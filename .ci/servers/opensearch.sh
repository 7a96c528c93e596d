# shellcheck shell=bash disable=SC2154
# OpenSearch, for the elasticsearch connector, unless the variable already names a server.

start_opensearch() {
  need_conda opensearch=3.5.0
  local home=$conda_prefix/libexec/opensearch state=$scratch/opensearch as_nobody=()
  mkdir -p "$home/plugins" "$state"/{data,logs,tmp}
  cp -rL "$home/config" "$state/config"
  sed -i "s#logs/#$state/logs/#g; s#HeapDumpPath=data#HeapDumpPath=$state/data#" "$state/config/jvm.options"
  if [[ $EUID == 0 ]]; then
    chown -R nobody:nogroup "$state"
    as_nobody=(setpriv --reuid=nobody --regid=nogroup --clear-groups)
  fi
  # Port 0 is any free one, which the server then writes to http.ports.
  serve opensearch "${as_nobody[@]}" env OPENSEARCH_JAVA_HOME="$conda_prefix/lib/jvm" OPENSEARCH_PATH_CONF="$state/config" \
    OPENSEARCH_TMPDIR="$state/tmp" OPENSEARCH_JAVA_OPTS="-Xms1g -Xmx1g -XX:TieredStopAtLevel=1" \
    "$home/bin/opensearch" -Ediscovery.type=single-node -Enetwork.host=127.0.0.1 -Ehttp.port=0 -Etransport.port=0 \
    -Enode.portsfile=true -Epath.data="$state/data" -Epath.logs="$state/logs" -Ecluster.routing.allocation.disk.threshold_enabled=false
  await opensearch grep -q 'started$' "$scratch/opensearch.log"
  await opensearch test -s "$state/logs/http.ports"
  SLUICE_TEST_ELASTICSEARCH_URL=http://$(head -n 1 "$state/logs/http.ports")
  export SLUICE_TEST_ELASTICSEARCH_URL
}

[[ -n ${SLUICE_TEST_ELASTICSEARCH_URL-} ]] || start_opensearch
