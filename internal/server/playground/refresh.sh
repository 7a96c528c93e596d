#!/usr/bin/env bash
# Refills vendor/ with the prebuilt files of GraphiQL and React, and their licences.
# They are committed because `go install` runs no npm. Keep the folder flat:
# a module download leaves out the subfolders of any folder named vendor.
set -euo pipefail

vendor=$(cd "$(dirname "$0")" && pwd)/vendor
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
mkdir vendor

# take PACKAGE VERSION FILE...
take() {
  local name=$1 version=$2 archive file
  shift 2
  archive=$(npm pack --silent "$name@$version")
  for file in "$@"; do
    tar -xzOf "$archive" "package/$file" >"vendor/${file##*/}"
  done
  tar -xzOf "$archive" package/LICENSE >"vendor/$name.LICENSE"
  echo "$name $version" >>vendor/VERSIONS
}

take graphiql 4.1.2 graphiql.min.js graphiql.min.css
take react 18.3.1 umd/react.production.min.js
take react-dom 18.3.1 umd/react-dom.production.min.js

rm -rf "$vendor"
mv vendor "$vendor"
