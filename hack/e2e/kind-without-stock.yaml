# A cluster that starts without the stock controllers. No Service has endpoints until endpointer runs.
kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
kubeadmConfigPatches:
  - |
    kind: ClusterConfiguration
    controllerManager:
      extraArgs:
        controllers: "*,bootstrapsigner,tokencleaner,-endpoints-controller,-endpointslice-controller"
nodes:
  - role: control-plane
  - role: worker
  - role: worker
