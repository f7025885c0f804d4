import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { type Json, pathOf } from './client.ts';
import type { PlaneAccess } from './plane-access.ts';
import { eventually } from './process.ts';

/** A JSON patch, which may be empty, admits the write. */
export type Reaction = 'reject' | 'hang' | Json[];

export const addLabel = (value: string): Reaction => [
  { op: 'add', path: '/metadata/labels/mesh.example.test~1injected', value },
];

/** A real mutating webhook for published objects in one namespace. Returns what removes it. */
export async function installWebhook(
  plane: PlaneAccess,
  namespace: string,
  react: (request: Json) => Reaction,
  { resources = ['endpointslices', 'endpoints'], timeoutSeconds = 30 } = {},
) {
  const cert = readFileSync(plane.certificate);
  let isCalled = false;
  let isRemoved = false;
  const server = createServer(
    { cert, key: readFileSync(plane.key), keepAliveTimeout: 0 },
    async (incoming, response) => {
      const { request, ...envelope } = (await json(incoming).catch(() => ({}))) as Json;
      if (!request) return;
      isCalled = true;
      const reaction = request.dryRun || isRemoved ? [] : react(request);
      if (reaction === 'hang') return;
      const verdict =
        reaction === 'reject'
          ? { allowed: false, status: { code: 403, message: 'no' } }
          : { allowed: true, patchType: 'JSONPatch', patch: btoa(JSON.stringify(reaction)) };
      response
        .setHeader('Content-Type', 'application/json')
        .end(JSON.stringify({ ...envelope, response: { uid: request.uid, ...verdict } }));
    },
  );
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  const { port } = server.address() as AddressInfo;
  const configuration = await plane.kube.create({
    kind: 'MutatingWebhookConfiguration',
    metadata: { name: `${namespace}-${port}` },
    webhooks: [
      {
        name: 'hook.example.test',
        admissionReviewVersions: ['v1'],
        sideEffects: 'None',
        timeoutSeconds,
        clientConfig: { url: `https://127.0.0.1:${port}`, caBundle: cert.toString('base64') },
        namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': namespace } },
        rules: [{ apiGroups: ['*'], apiVersions: ['*'], operations: ['CREATE', 'UPDATE'], resources }],
      },
    ],
  });
  const isInForce = async () => {
    isCalled = false;
    const kind = resources.includes('endpoints') ? 'Endpoints' : 'EndpointSlice';
    const probe = { metadata: { name: 'probe' }, addressType: 'IPv4' };
    await plane.kube.call('POST', `${pathOf(kind, namespace)}?dryRun=All&fieldValidation=Ignore`, probe);
    return isCalled;
  };
  await eventually(isInForce);
  return async () => {
    isRemoved = true;
    await plane.kube.delete(configuration);
    await eventually(async () => !(await isInForce()));
    server.close().closeAllConnections();
  };
}
