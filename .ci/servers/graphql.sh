# shellcheck shell=bash disable=SC2154
# No server: the reference GraphQL clients and checks, which tests run against servers of their own.
need_npm .ci/servers/graphql graphql
cp .ci/servers/graphql/*.mjs "$cache/graphql" # Their imports are resolved from where they lie.
export SLUICE_TEST_GRAPHQL_SCRIPTS=$cache/graphql
