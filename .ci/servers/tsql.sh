# shellcheck shell=bash disable=SC2154
# No server, as none that runs T-SQL can be installed: a parser, for the sqlserver connector's statements.
need_npm .ci/servers/tsql tsql
cp .ci/servers/tsql/parse.mjs "$cache/tsql" # Its imports are resolved from where it lies.
export SLUICE_TEST_TSQL_PARSER=$cache/tsql/parse.mjs
