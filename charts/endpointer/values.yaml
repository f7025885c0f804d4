# For use as a subchart: false leaves everything out.
enabled: true
# The Deployment and the Lease take their name from these. Uninstall before you change one.
nameOverride: ''
fullnameOverride: ''

# No image is published: build the Dockerfile, and load or push it. See docs/guides/install.md.
image:
  repository: endpointer
  tag: '' # default: the chart's appVersion
  digest: '' # sha256:...; it wins over the tag
  pullPolicy: IfNotPresent
imagePullSecrets: []
serviceAccount:
  create: true
  name: '' # default: the Deployment's
  annotations: {}

# annotated: only Services that opt in by annotation, beside the stock controllers.
# all: every Service, in their place. It needs stockControllersAreOff, unless it is a dry run.
scope: annotated
stockControllersAreOff: false
# Print desired objects and export a drift metric, with read rights only. An upgrade keeps the right to release the Lease.
dryRun: false

maintain: [endpoints, endpointslices]
# Empty: all namespaces.
namespaces: []
# Without Nodes there are no zones. With a list of namespaces too, the chart makes only Roles.
watchNodes: true
# Grants reading Leases, which endpointer.dev/active: lease/NAME needs.
readLeases: false
# Secondary networks that Services may publish, each as NAMESPACE/NAME=CIDR.
allowNetworks: []
# Namespaces whose Services may publish and probe Nodes; '*' is all of them.
allowNodes: []
# Ranges that Services may publish and probe, each as NAMESPACE=CIDR or '*=CIDR'.
allowAddresses: []
# Secrets that their namespace's Services may name in endpointer.dev/probe-options, each as NAMESPACE/NAME.
allowSecrets: []
# The IP and port of the server that resolves the names in endpointer.dev/addresses. Default: cluster DNS.
dnsServer: ''
# One policy refuses misspelt keys and silenced rules, and one moves spec.selector out of a rule's way.
# auto: each that the cluster serves, unless the chart makes only Roles.
admissionPolicies: auto
# helm uninstall stops while Services depend on the controller.
uninstallGuard: true
logLevel: info
# Further flags of `endpointer run`.
extraArgs: []
extraEnv: []

# auto: on when it replaces stock, so that it can start while no Service works. Then each replica needs its own Node.
hostNetwork: auto
# Stock's levels of API Priority and Fairness. auto: on when it replaces stock, unless the chart makes only Roles.
flowSchemas: auto
# A direct address of the API server, for when its cluster IP does not work. It must be in the server's certificate.
apiServer:
  host: ''
  port: 6443
# For health and metrics.
port: 10263

replicaCount: 2
podDisruptionBudget: true
# For up to about 10,000 pods. docs/performance.md has the sizing.
resources:
  requests:
    cpu: 150m
    memory: 150Mi
priorityClassName: '' # default: system-cluster-critical when it replaces stock
nodeSelector: {}
tolerations: []
affinity: {}
# Default: over Nodes, if possible. A constraint without a labelSelector gets that of these pods.
topologySpreadConstraints: []
# Each field replaces that of the restricted Pod Security level. '' leaves one out, as OpenShift needs for these two.
podSecurityContext:
  runAsUser: 65532
  runAsGroup: 65532
securityContext: {}
podLabels: {}
podAnnotations: {}

monitoring:
  serviceMonitor: false
  prometheusRule: false
  dashboard: false
  # For the three above, so that your Prometheus and Grafana select them.
  labels: {}
  # Where your team reads docs/runbooks.md. Each alert links to its section there.
  runbookUrl: '' # default: that path in this repository
