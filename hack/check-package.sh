#!/usr/bin/env bash
# Installs the package outside the checkout, from `npm pack` and from a git URL, and runs both its commands.
# The git install takes the last commit.
set -euo pipefail
cd "$(dirname "$0")/.."
checkout=$PWD
kubectl=$(node_modules/.bin/tsx hack/programs.ts kubectl)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

npm pack --silent --pack-destination "$scratch" >/dev/null
for source in "$scratch"/*.tgz "git+file://$checkout"; do
  project=$(mktemp -d "$scratch/project.XXXXXX")
  (
    cd "$project"
    echo '{}' >package.json
    npm install --no-audit --no-fund --loglevel error "$source"
    PATH=$project/node_modules/.bin:$PATH
    endpointer plan -f "$checkout/examples/active-standby.yaml" | grep EndpointSlice >/dev/null
    "$kubectl" endpointer explain -f "$checkout/examples/active-standby.yaml"
  )
done
