# The etcd members of a kubeadm cluster, for Prometheus to scrape. Install the chart with allowNodes={kube-system}.
# etcd serves that port beyond loopback only if its --listen-metrics-urls says so.
apiVersion: v1
kind: Service
metadata:
  name: etcd-metrics
  namespace: kube-system
  annotations:
    endpointer.dev/nodes: node-role.kubernetes.io/control-plane
spec:
  clusterIP: None
  # Without a selector, a headless Service would default to RequireDualStack, even on an IPv4 cluster.
  ipFamilyPolicy: SingleStack
  ports: [{ name: metrics, port: 2381 }]
