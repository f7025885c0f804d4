// A real Traefik, which serves a Service both by Ingress and by HTTPRoute. It sends requests straight to the endpoints.
import { expect } from 'vitest';
import { TRAEFIK_IMAGE } from '../../hack/e2e/kind.ts';
import { eventually } from '../../hack/lab/process.ts';
import { ingressClass } from '../support/manifests.ts';
import { apply, kubectl, podsOf, rolledOut } from './cluster.ts';
import { during, fromClient } from './traffic.ts';

const GROUP = 'gateway.networking.k8s.io';
const PLURALS = {
  GatewayClass: 'gatewayclasses',
  Gateway: 'gateways',
  HTTPRoute: 'httproutes',
  GRPCRoute: 'grpcroutes',
  TLSRoute: 'tlsroutes',
  ReferenceGrant: 'referencegrants',
  BackendTLSPolicy: 'backendtlspolicies',
};

/** The Gateway API's own definitions are in no package. These have no schema, so objects must spell out its defaults. */
const DEFINITIONS = Object.entries(PLURALS).map(([kind, plural]) => ({
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: {
    name: `${plural}.${GROUP}`,
    annotations: { 'api-approved.kubernetes.io': 'unapproved, for tests' },
  },
  spec: {
    group: GROUP,
    names: { kind, plural },
    scope: kind === 'GatewayClass' ? 'Cluster' : 'Namespaced',
    versions: ['v1', 'v1beta1'].map((name) => ({
      name,
      served: true,
      storage: name === 'v1',
      subresources: { status: {} },
      schema: { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } },
    })),
  },
}));

const gatewayObject = (kind, name, spec) => ({ apiVersion: `${GROUP}/v1`, kind, metadata: { name }, spec });

export async function installTraefik() {
  await apply(...DEFINITIONS);
  await kubectl('wait', '--for=condition=Established', 'customresourcedefinitions', '--all');
  await kubectl('create', 'serviceaccount', 'traefik');
  await kubectl(
    'create',
    'clusterrolebinding',
    'traefik',
    '--clusterrole=cluster-admin',
    '--serviceaccount=default:traefik',
  );
  const args = [
    '--entrypoints.web.address=:8000',
    '--providers.kubernetesingress',
    '--providers.kubernetesgateway',
    '--global.checknewversion=false',
  ];
  const labels = { name: 'traefik' };
  const podSpec = {
    serviceAccountName: 'traefik',
    containers: [{ name: 'traefik', image: TRAEFIK_IMAGE, args }],
  };
  await apply(
    {
      apiVersion: 'apps/v1',
      kind: 'Deployment',
      metadata: { name: 'traefik' },
      spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: podSpec } },
    },
    ingressClass('traefik', 'traefik.io/ingress-controller'),
    gatewayObject('GatewayClass', 'traefik', { controllerName: 'traefik.io/gateway-controller' }),
    gatewayObject('Gateway', 'traefik', {
      gatewayClassName: 'traefik',
      listeners: [
        { name: 'web', port: 8000, protocol: 'HTTP', allowedRoutes: { namespaces: { from: 'Same' } } },
      ],
    }),
  );
  await rolledOut('deployment/traefik');
}

/** Serves port 80 of the Service as NAME.ingress.test and as NAME.route.test. */
export function expose(name) {
  const paths = [{ path: '/', pathType: 'Prefix', backend: { service: { name, port: { number: 80 } } } }];
  return apply(
    {
      apiVersion: 'networking.k8s.io/v1',
      kind: 'Ingress',
      metadata: { name },
      spec: { ingressClassName: 'traefik', rules: [{ host: `${name}.ingress.test`, http: { paths } }] },
    },
    gatewayObject('HTTPRoute', name, {
      parentRefs: [{ group: GROUP, kind: 'Gateway', name: 'traefik' }],
      hostnames: [`${name}.route.test`],
      rules: [
        {
          matches: [{ path: { type: 'PathPrefix', value: '/' } }],
          backendRefs: [{ group: '', kind: 'Service', name, port: 80, weight: 1 }],
        },
      ],
    }),
  );
}

/** Defines `via(way)`, which gives the name of the pod that answers, or `failed` and the cause. */
async function requestScript(name) {
  const [{ status }] = await podsOf('name=traefik');
  return `const via = (way) => new Promise((resolve) => {
    const options = { timeout: 20000, headers: { host: '${name}.' + way + '.test' } };
    const call = require('http').get('http://${status.podIP}:8000/', options, async (reply) => {
      const body = await require('stream/consumers').text(reply);
      resolve(reply.statusCode === 200 ? body : 'failed: ' + reply.statusCode + ' by ' + way);
    });
    call.on('timeout', () => call.destroy(new Error('no answer')));
    call.on('error', (error) => resolve('failed: ' + error.message));
  });`;
}

/** Waits until requests reach these pods and no other, by both ways. `failed` stands for any error. */
export async function reachesThroughTraefik(name, pods, podsByRoute = pods) {
  const script = `${await requestScript(name)}
    const answersVia = async (way) => {
      const answers = await Promise.all(Array.from({ length: 20 }, () => via(way)));
      return [...new Set(answers.map((answer) => answer.split(':')[0]))].sort();
    };
    return { ingress: await answersVia('ingress'), route: await answersVia('route') };`;
  await eventually(
    async () => expect(await fromClient(script)).toEqual({ ingress: pods, route: podsByRoute }),
    60_000,
  );
}

/** Runs `work` under steady requests by both ways, none of which may fail. Returns the pods that answered. */
export async function withoutLossThroughTraefik(name, work) {
  const setUp = `${await requestScript(name)} let sent = 0; const ask = () => via(sent++ % 2 ? 'ingress' : 'route');`;
  const { answers, count } = await during(work, setUp);
  expect(answers.filter((answer) => answer.startsWith('failed'))).toEqual([]);
  expect(count).toBeGreaterThan(20);
  return [...new Set(answers)].sort();
}
