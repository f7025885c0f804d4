#!/usr/bin/env bash
# Runs `npm run e2e -- --offline` twice: until Ctrl-C with a cluster up, and to its end.
# Neither may leave anything on the machine, which must be otherwise quiet.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir "$scratch/tmp"

snapshot() {
  lsns --noheadings --output NS,TYPE
  pgrep --full 'hack/e2e/(main|offline/seal)' || true
  cat /proc/self/mountinfo /proc/self/cgroup
  find /sys/fs/cgroup -regex '.*/\(endpointer-\|docker\|kubepods\)[^/]*' 2>/dev/null || true
  ip -brief link
  iptables-save | grep -v '^[#:]' || true
  # The others are counters, or are not settings at all.
  find /proc/sys -type f -perm -600 ! -name ns_last_pid ! -name stat_refresh -exec grep -sH '' {} + || true
  ls -A /opt /var/lib /lib/ "$scratch/tmp" | grep -vE '^(tsx-|node-compile-cache)'
}

is_as_before() {
  for _ in $(seq 30); do
    snapshot >"$scratch/after"
    grep -vFxf "$scratch/before" "$scratch/after" >"$scratch/new" || return 0
    sleep 1
  done
  echo "The run that $1 left this behind:" >&2
  cat "$scratch/new" >&2
  return 1
}

snapshot >"$scratch/before"

# With job control it gets a process group, as at a terminal, where Ctrl-C goes to all of that.
set -m
TMPDIR=$scratch/tmp npm run e2e -- --offline with-stock </dev/null &>"$scratch/log" &
interrupted=$!
set +m
until grep -q 'Joining worker nodes' "$scratch/log"; do
  kill -0 "$interrupted" || { cat "$scratch/log" >&2; exit 1; }
  sleep 1
done
kill -INT -- "-$interrupted"
wait "$interrupted" || true
is_as_before 'was interrupted'

TMPDIR=$scratch/tmp npm run e2e -- --offline
is_as_before ended
echo 'Nothing was left behind.'
