# kind applies this file to install a pod network. Here each node makes its own, in entrypoint.sh.
apiVersion: v1
kind: ConfigMap
metadata:
  name: static-pod-network
  namespace: kube-system
