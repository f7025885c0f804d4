# PID 1 of a kind node. It does for containerd and the kubelet what systemd does in the official image.
set -euo pipefail

# A privileged container has a /proc of its own, in which the machine's settings are writable again.
source /kind/shield-sysctls.sh

# cgroup v2 hands controllers down only from a group that has no processes.
delegate_cgroups() {
  [ -e /sys/fs/cgroup/cgroup.controllers ] || return 0
  mkdir -p /sys/fs/cgroup/init
  echo $$ >/sys/fs/cgroup/init/cgroup.procs
  sed -E 's/\S+/+&/g' /sys/fs/cgroup/cgroup.controllers >/sys/fs/cgroup/cgroup.subtree_control
}

# Docker numbers the nodes from 2, and node N has the pods of 10.244.N.0/24. So all routes are known beforehand.
route_pods() {
  local address own peer
  read -r _ _ address _ < <(ip -4 -brief address show eth0)
  address=${address%/*}
  own=${address##*.}
  for peer in {2..9}; do
    ((peer == own)) || ip route add "10.244.$peer.0/24" via "${address%.*}.$peer"
  done
  sysctl --quiet net.ipv4.ip_forward=1
  # As under kindnet: no host outside the cluster has a route back to a pod.
  iptables --table nat --append POSTROUTING --source 10.244.0.0/16 ! --destination 10.244.0.0/16 --jump MASQUERADE
  mkdir -p /etc/cni/net.d
  cat >/etc/cni/net.d/10-pods.conflist <<EOF
{
  "cniVersion": "1.0.0",
  "name": "pods",
  "plugins": [
    { "type": "ptp", "ipam": { "type": "host-local", "subnet": "10.244.$own.0/24", "routes": [{ "dst": "0.0.0.0/0" }] } }
  ]
}
EOF
}

start_containerd() {
  cat >/etc/containerd/config.toml <<EOF
version = 2
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "$(</kind/pause-image)"
  # Lowering an OOM score takes CAP_SYS_RESOURCE, which a CI machine may lack.
  restrict_oom_score_adj = true
[plugins."io.containerd.grpc.v1.cri".cni]
  bin_dir = "/usr/lib/cni"
EOF
  containerd &>/var/log/containerd.log &
  ctr --connect-timeout=1m --namespace=k8s.io images import /kind/images.tar >/dev/null
}

# It fails until kubeadm has written its files.
run_kubelet() {
  source /var/lib/kubelet/kubeadm-flags.env || return
  local flags
  read -ra flags <<<"$KUBELET_KUBEADM_ARGS"
  kubelet "${flags[@]}" \
    --config=/var/lib/kubelet/config.yaml \
    --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf \
    --kubeconfig=/etc/kubernetes/kubelet.conf \
    --cgroup-driver=cgroupfs --cgroup-root=/ \
    --oom-score-adj=0 --max-open-files="$(ulimit -Hn)"
}

shield_sysctls /run
mount --make-rshared /
delegate_cgroups
route_pods
start_containerd
# kind runs kubeadm once it has read this, which systemd would print.
echo 'Reached target Multi-User System.'
while :; do
  run_kubelet &>>/var/log/kubelet.log || sleep 0.5
done
