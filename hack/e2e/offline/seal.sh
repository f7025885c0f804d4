#!/usr/bin/env bash
# Runs a command, as root, where Docker and kubelets can do no harm: in its own network, mount, PID and cgroup
# namespaces. When the command ends, so does everything that it started.
set -euo pipefail
source "$(dirname "$0")/image/shield-sysctls.sh"

# The folder of one line of /proc/self/cgroup, given its controllers.
hierarchy() {
  if [ "$unified" = true ]; then echo /sys/fs/cgroup; else local name=${1#name=}; echo "/sys/fs/cgroup/${name:-unified}"; fi
}

outside() {
  scratch=$(mktemp -d)
  groups=()
  trap clean_up EXIT
  trap 'exit 130' INT
  trap 'exit 143' TERM HUP
  # Below the caller's cgroups, so that the caller's limits still hold.
  while IFS=: read -r _ controllers path; do
    local group
    group="$(hierarchy "$controllers")${path%/}/endpointer-$$"
    mkdir "$group"
    groups+=("$group")
    if [ "$controllers" = cpuset ]; then
      cp "$group/../cpuset.cpus" "$group/../cpuset.mems" "$group/"
    fi
  done </proc/self/cgroup
  (
    for group in "${groups[@]}"; do echo "$BASHPID" >"$group/cgroup.procs"; done
    exec unshare --net --mount --pid --uts --ipc --cgroup --fork --kill-child --mount-proc \
      bash "$0" --inside "$scratch" "$@"
  ) &
  sealed=$!
  wait "$sealed" || code=$?
  sealed=
  exit "${code:-0}"
}

clean_up() {
  # A second Ctrl-C must not cut this short.
  trap '' INT TERM HUP
  [ -z "${sealed:-}" ] || kill -KILL "$sealed" 2>/dev/null || true
  for group in "${groups[@]}"; do
    # A cgroup stays busy for a moment after its last process has died.
    for _ in $(seq 300); do
      find "$group" -depth -type d -delete 2>/dev/null && break
      sleep 0.1
    done
  done
  rm -rf --one-file-system "$scratch"
}

private_mounts() {
  mount --no-mtab -t tmpfs tmpfs /run
  umount --recursive /sys
  mount -t sysfs -o ro sysfs /sys
  [ "$unified" = true ] || mount -t tmpfs tmpfs /sys/fs/cgroup
  while IFS=: read -r _ controllers _; do
    local target
    target=$(hierarchy "$controllers")
    mkdir -p "$target"
    case $controllers in
      '') mount -t cgroup2 none "$target" ;;
      name=*) mount -t cgroup -o "none,$controllers" none "$target" ;;
      *) mount -t cgroup -o "$controllers" none "$target" ;;
    esac
  done </proc/self/cgroup

  for folder in /var/lib /var/log /var/tmp; do
    mkdir -p "$scratch$folder"
    mount --bind "$scratch$folder" "$folder"
  done
  # containerd makes a folder in /opt, and Docker makes /lib/modules for kind.
  for folder in /etc /opt "$(realpath /lib)"; do
    mkdir -p "$scratch$folder"/{upper,work}
    mount -t overlay -o "lowerdir=$folder,upperdir=$scratch$folder/upper,workdir=$scratch$folder/work" overlay "$folder"
  done
  rm -f /etc/resolv.conf /etc/hosts
  echo 'nameserver 127.0.0.1' >/etc/resolv.conf
  echo '127.0.0.1 localhost' >/etc/hosts

  shield_sysctls "$scratch"
  mount --make-rshared /
}

unified=false
[ ! -e /sys/fs/cgroup/cgroup.controllers ] || unified=true
PATH=$PATH:/usr/sbin:/sbin

[ "$1" = --inside ] || outside "$@"
[ $$ = 1 ] || { echo "seal.sh: --inside is for its own use" >&2; exit 2; }
scratch=$2
shift 2
export ENDPOINTER_SEALED=true TMPDIR=$scratch
private_mounts
# No link leads out of this namespace, so no packet can leave.
ip link set lo up
# Not `exec`: as PID 1, this shell reaps the containers' orphans.
"$@" || exit
