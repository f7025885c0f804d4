export const Label = {
  serviceName: 'kubernetes.io/service-name',
  sliceManager: 'endpointslice.kubernetes.io/managed-by',
  endpointsManager: 'endpoints.kubernetes.io/managed-by',
  skipMirror: 'endpointslice.kubernetes.io/skip-mirror',
  headless: 'service.kubernetes.io/headless',
  zone: 'topology.kubernetes.io/zone',
} as const;

export const OUR_PREFIX = 'endpointer.dev/';

/** The annotations of a Service that decide its endpoints. Each belongs to one source or rule in `plan/`. */
export const RoutingKey = {
  selector: `${OUR_PREFIX}selector`,
  specSelector: `${OUR_PREFIX}spec-selector`,
  nodes: `${OUR_PREFIX}nodes`,
  addresses: `${OUR_PREFIX}addresses`,
  services: `${OUR_PREFIX}services`,
  network: `${OUR_PREFIX}network`,
  readyContainers: `${OUR_PREFIX}ready-containers`,
  standbysOf: `${OUR_PREFIX}standbys-of`,
  probe: `${OUR_PREFIX}probe`,
  podProbe: `${OUR_PREFIX}pod-probe`,
  probeOptions: `${OUR_PREFIX}probe-options`,
  active: `${OUR_PREFIX}active`,
  failOpen: `${OUR_PREFIX}fail-open`,
  fallback: `${OUR_PREFIX}fallback`,
} as const;

export const Annotation = {
  /** Only `explain` reads this annotation. */
  ignore: `${OUR_PREFIX}ignore`,
  /** On any Service: the namespaces whose Services may name it. */
  shareWith: `${OUR_PREFIX}share-with`,
  /** On a published object: the Services that its addresses came from. */
  borrowed: `${OUR_PREFIX}borrowed`,
  /** On a published object: the DNS names that its addresses came from. */
  resolved: `${OUR_PREFIX}resolved`,
  /** On a published object: its probed backends are ready only because the Service fails open. */
  failingOpen: `${OUR_PREFIX}failing-open`,
  /** On a published object: the last result of each backend that is probed or asked for its role. */
  observed: `${OUR_PREFIX}observed`,
  lastApplied: 'kubectl.kubernetes.io/last-applied-configuration',
  helmHook: 'helm.sh/hook',
  argoHook: 'argocd.argoproj.io/hook',
  topologyMode: 'service.kubernetes.io/topology-mode',
  topologyAwareHints: 'service.kubernetes.io/topology-aware-hints',
  triggerTime: 'endpoints.kubernetes.io/last-change-trigger-time',
  overCapacity: 'endpoints.kubernetes.io/over-capacity',
  networkStatus: 'k8s.v1.cni.cncf.io/network-status',
} as const;

/** Values of the two managed-by labels. */
export const Manager = {
  ours: 'endpointer.dev',
  stockSlices: 'endpointslice-controller.k8s.io',
  stockEndpoints: 'endpoint-controller',
  mirroring: 'endpointslicemirroring-controller.k8s.io',
} as const;

/** The field manager that the API server records for our writes. */
export const OUR_WRITER = 'endpointer';

/** The field managers of the stock controllers. k3s runs them inside its own binary. */
export const STOCK_WRITERS: ReadonlySet<string> = new Set(['kube-controller-manager', 'k3s']);
