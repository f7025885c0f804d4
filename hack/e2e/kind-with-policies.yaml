# One Node, whose API server serves MutatingAdmissionPolicy. That is in beta, and off by default, before Kubernetes 1.36.
kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
featureGates:
  MutatingAdmissionPolicy: true
runtimeConfig:
  admissionregistration.k8s.io/v1beta1: 'true'
