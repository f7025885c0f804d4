import { gateway, ingress, ingressClass, object, route } from '../manifests.ts';
import { app, web } from './scene.ts';

const shop = (fields) => [web(), app, route('ns', 'shop', { name: 'web' }, fields)];
const shared = (namespaces) => [
  ...shop({ parentRefs: [{ name: 'edge', namespace: 'gateways' }] }),
  gateway('gateways', { allowedRoutes: { namespaces } }),
];
const forTeams = shared({ from: 'Selector', selector: { matchLabels: { team: 'yes' } } });
const namespaceWith = (labels) => object('v1', 'Namespace', undefined, 'ns', { metadata: { labels } });
const condition = (type, observedGeneration, status = 'False') => ({
  type,
  status,
  observedGeneration,
  reason: 'Why',
  message: 'so',
});
const reported = (...conditions) => [
  ...shop({
    metadata: { generation: 2 },
    status: { parents: [{ parentRef: { kind: 'Gateway', namespace: 'ns', name: 'edge' }, conditions }] },
  }),
  gateway('ns'),
];
const behind = (status) => [...shop(), gateway('ns', {}, { metadata: { generation: 2 }, status })];
const REFUSED = 'error route-not-accepted';

const served = (fields, ...classes) => [web(), app, ingress('ns', 'shop', 'web', 80, fields), ...classes];
const isDefault = { annotations: { 'ingressclass.kubernetes.io/is-default-class': 'true' } };
const event = (type, reason, minute) =>
  object('v1', 'Event', 'ns', reason.toLowerCase(), {
    involvedObject: { kind: 'Ingress', name: 'shop' },
    source: { component: 'edge' },
    lastTimestamp: `2026-01-01T00:0${minute}:00Z`,
    type,
    reason,
  });
const UNSERVED = 'warning ingress-not-served';

export const FRONT_DOOR_CASES = [
  ['a Gateway of another chart', shop(), 'note route-not-accepted', /not in the input/],
  [
    'a Gateway that a dump lacks',
    [
      ...shop(),
      gateway('other', {}, { metadata: { uid: '1' } }),
      { ...gateway('ns'), metadata: { namespace: 'ns', name: 'x', uid: '2' } },
    ],
    REFUSED,
    /does not exist. There is one in namespace other/,
  ],
  ['a route without parents', shop({ parentRefs: [] }), 'note route-not-accepted', /no parentRefs/],
  ['a route of a mesh', shop({ parentRefs: [{ group: '', kind: 'Service', name: 'web' }] }), undefined],
  [
    'a wrong sectionName',
    [...shop({ parentRefs: [{ name: 'edge', sectionName: 'https' }] }), gateway('ns')],
    REFUSED,
    /no listener named "https". It has: http \(80\)/,
  ],
  [
    'a wrong listener port',
    [...shop({ parentRefs: [{ name: 'edge', sectionName: 'http', port: 81 }] }), gateway('ns')],
    REFUSED,
    /on port 81/,
  ],
  [
    'a listener of another protocol',
    [...shop(), gateway('ns', { protocol: 'TCP' })],
    REFUSED,
    /takes only TCPRoute/,
  ],
  [
    'a listener for other kinds',
    [...shop(), gateway('ns', { allowedRoutes: { kinds: [{ kind: 'GRPCRoute' }] } })],
    REFUSED,
    /takes only GRPCRoute/,
  ],
  ['a listener for its own namespace', shared(undefined), REFUSED, /only routes of namespace gateways/],
  ['a listener for all namespaces', shared({ from: 'All' }), undefined],
  ['a namespace that is selected', [...forTeams, namespaceWith({ team: 'yes' })], undefined],
  ['a namespace that is not selected', [...forTeams, namespaceWith({})], REFUSED, /namespaces with team=yes/],
  ['a namespace whose labels are unknown', forTeams, undefined],
  [
    'a namespace that is ruled out by name',
    shared({ from: 'Selector', selector: { matchLabels: { 'kubernetes.io/metadata.name': 'x' } } }),
    REFUSED,
    /metadata.name=x/,
  ],
  ...[
    ['*.shop.test', 'a.b.shop.test', true],
    ['www.shop.test', '*.shop.test', true],
    ['*.shop.test', '*.test', true],
    ['*.shop.test', 'shop.test', false],
    ['*.shop.test', 'myshop.test', false],
  ].map(([hostname, wanted, fits]) => [
    `a listener for ${hostname} and a route for ${wanted}`,
    [...shop({ hostnames: ['other.example', wanted] }), gateway('ns', { hostname })],
    fits ? undefined : REFUSED,
    /and the route is for other.example/,
  ]),
  [
    'a route that is not Accepted',
    reported(condition('Accepted', 2)),
    REFUSED,
    /Accepted is False \(Why: so\)/,
  ],
  [
    'a route with unresolved references',
    reported(condition('ResolvedRefs', 2)),
    REFUSED,
    /ResolvedRefs is False/,
  ],
  ["a status about the route's earlier spec", reported(condition('Accepted', 1)), undefined],
  [
    'a Gateway that is not Accepted',
    behind({ conditions: [condition('Accepted', 2)] }),
    REFUSED,
    /Gateway ns\/edge, which .* Accepted is False/,
  ],
  [
    'a Gateway without a controller',
    behind({ conditions: [condition('Accepted', undefined, 'Unknown')] }),
    'warning route-not-accepted',
    /Unknown/,
  ],
  [
    'a listener that is not Programmed',
    behind({ listeners: [{ name: 'http', conditions: [condition('Programmed', 2)] }] }),
    REFUSED,
    /listener http, Programmed/,
  ],
  [
    "a status about the Gateway's earlier spec",
    behind({ conditions: [condition('Accepted', 1)] }),
    undefined,
  ],

  ['an Ingress of a class', served({ ingressClassName: 'edge' }, ingressClass('edge')), undefined],
  ['an Ingress of the default class', served({}, ingressClass('edge', 'x', isDefault)), undefined],
  [
    'an Ingress without a class',
    served({}, ingressClass('edge')),
    UNSERVED,
    /no class and no address.*are: edge/,
  ],
  [
    'an Ingress without a class that has an address',
    served({ status: { loadBalancer: { ingress: [{ ip: '192.0.2.1' }] } } }, ingressClass('edge')),
    undefined,
  ],
  [
    'an Ingress of an unknown class',
    served({ ingressClassName: 'egde' }, ingressClass('edge')),
    UNSERVED,
    /class "egde"/,
  ],
  [
    'an Ingress with the older annotation',
    served({ metadata: { annotations: { 'kubernetes.io/ingress.class': 'gce' } } }, ingressClass('edge')),
    undefined,
  ],
  [
    'an Ingress with a Warning',
    served({}, event('Normal', 'Sync', 1), event('Warning', 'Rejected', 2)),
    UNSERVED,
    /says: Rejected/,
  ],
  [
    'an Ingress with a Warning that is over',
    served({}, event('Warning', 'Rejected', 1), event('Normal', 'Sync', 2)),
    undefined,
  ],
];
