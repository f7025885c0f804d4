#!/usr/bin/env bash
# Runs a command, as root, where a kubelet can do no harm: in its own network, mount, PID and cgroup
# namespaces. When the command ends, so does everything that it started.
set -euo pipefail

# The folder of one line of /proc/self/cgroup, given its controllers.
hierarchy() {
  if [ "$unified" = true ]; then echo /sys/fs/cgroup; else local name=${1#name=}; echo "/sys/fs/cgroup/${name:-unified}"; fi
}

outside() {
  scratch=$(mktemp -d)
  groups=()
  trap clean_up EXIT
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
  wait "$sealed" || { sealed=; exit 1; }
  sealed=
}

clean_up() {
  [ -z "${sealed:-}" ] || kill -KILL "$sealed"
  for group in "${groups[@]}"; do
    # A cgroup stays busy for a moment after its last process has died.
    for _ in $(seq 100); do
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
  mkdir "$scratch/etc" "$scratch/etc-work"
  mount -t overlay -o "lowerdir=/etc,upperdir=$scratch/etc,workdir=$scratch/etc-work" overlay /etc
  rm -f /etc/resolv.conf /etc/hosts
  touch /etc/resolv.conf
  echo '127.0.0.1 localhost' >/etc/hosts

  # These sysctls belong to the whole machine. The kubelet insists on setting six, and gets copies.
  for folder in /proc/sys/{fs,kernel,vm}; do mount --bind -o ro "$folder" "$folder"; done
  for setting in /proc/sys/{vm/{overcommit_memory,panic_on_oom},kernel/{panic,panic_on_oops,keys/root_max{keys,bytes}}}; do
    cat "$setting" >"$scratch/${setting##*/}"
    mount --bind "$scratch/${setting##*/}" "$setting"
  done
  mount --make-rshared /
}

# There is no default route, and both ends of the one link are in here: no packet can leave.
private_network() {
  hostname local-node
  sysctl -qw net.ipv4.ip_forward=1 net.bridge.bridge-nf-call-iptables=1
  ip link add eth0 type veth peer name eth0-peer
  for link in lo eth0 eth0-peer; do ip link set "$link" up; done
  ip address add "$SEALED_ADDRESS/24" dev eth0
  ip route add 10.96.0.0/16 dev eth0
}

unified=false
[ ! -e /sys/fs/cgroup/cgroup.controllers ] || unified=true
PATH=$PATH:/usr/sbin:/sbin

if [ "$1" != --inside ]; then
  outside "$@"
  exit
fi
[ $$ = 1 ] || { echo "seal.sh: --inside is for its own use" >&2; exit 2; }
scratch=$2
shift 2
export SEALED_ADDRESS=10.200.0.1 TMPDIR=$scratch
private_mounts
private_network
# Not `exec`: as PID 1, this shell reaps the containers' orphans.
"$@" || exit
