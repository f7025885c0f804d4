# The end-to-end cluster. The suite turns the stock controllers off and on by itself.
kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
nodes:
  - role: control-plane
  - role: worker
    labels: { topology.kubernetes.io/zone: east }
  - role: worker
    labels: { topology.kubernetes.io/zone: west }
