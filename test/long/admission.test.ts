// The chart's admission policies on a real API server, under the tools that people apply Services with.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { Controller } from '../../hack/lab/endpointer.ts';
import * as objects from '../../hack/lab/objects.ts';
import { eventually, succeed } from '../../hack/lab/process.ts';
import { Random } from '../../hack/lab/random.ts';
import { program } from '../../hack/programs.ts';
import { Annotation, RoutingKey } from '../../src/model/keys.ts';
import { serviceAnnotationsOf } from '../../src/model/service-annotations.ts';
import { CHART, SHOP_CHART } from '../support/chart.ts';
import { startPlane } from '../support/start-plane.ts';
import { blockWith } from '../support/manual.ts';

const TOOLS = ['helm', 'helm3', 'client-side', 'server-side'];
const [MOVED, ACTIVE] = ['endpointer.dev/spec-selector', { 'endpointer.dev/active': 'sticky' }];
const SHOP = { 'app.kubernetes.io/name': 'shop', tier: 'front' };
let plane, stock, controller;

const tool = async (name, args, input) =>
  succeed(await program(name), [...args, `--kubeconfig=${plane.kubeconfig}`], { input });
const plainService = (namespace, name, annotations, spec) =>
  objects.service(namespace, name, { metadata: { annotations }, spec });
const tryCreate = (object) =>
  plane.kube.call('POST', `/api/v1/namespaces/${object.metadata.namespace}/services?dryRun=All`, object);
const messageOf = (attempt) =>
  attempt.then(
    () => 'admitted',
    ({ message }) => message,
  );

async function routed(namespace, name) {
  const slices = await plane.kube.list('EndpointSlice', namespace, `kubernetes.io/service-name=${name}`);
  return slices
    .flatMap(({ endpoints }) => endpoints ?? [])
    .map(({ targetRef }) => targetRef.name)
    .sort();
}
const routes = (namespace, name, pods) =>
  eventually(async () => expect(await routed(namespace, name)).toEqual(pods));

beforeAll(async () => {
  plane = await startPlane([
    '--feature-gates=MutatingAdmissionPolicy=true',
    '--runtime-config=admissionregistration.k8s.io/v1beta1=true',
  ]);
  const [both, validating] = [[...TOOLS, 'both'], ['validating']];
  for (const name of [...both, ...validating, 'unserved']) {
    await plane.kube.create(objects.namespace(name));
    for (const [index, tier] of ['front', 'front', 'back'].entries())
      await plane.kube.create(
        objects.pod(name, `${tier}-${index}`, { ips: [`10.0.0.${index + 1}`], labels: { ...SHOP, tier } }),
      );
  }
  for (const [release, namespaces] of Object.entries({ both, validating }))
    await tool('helm', ['install', release, CHART, `--set=namespaces={${namespaces}}`]);
  // Namespace `validating` stands for a cluster that serves no mutating policy.
  await tool('kubectl', ['delete', 'mutatingadmissionpolicybinding', 'validating-endpointer.default']);
  await eventually(async () => {
    expect((await tryCreate(plainService('both', 'probe', ACTIVE))).spec.selector).toBeUndefined();
    expect(await messageOf(tryCreate(plainService('validating', 'probe', ACTIVE)))).toContain('denied');
  }, 60_000);
  stock = await plane.startStock();
  controller = new Controller(plane.kubeconfig, ['--leader-elect=false']);
});

afterAll(async () => {
  await Promise.all([stock?.stop(), controller?.stop()]);
  await plane?.stop();
});

test.concurrent.for(TOOLS)(
  '%s: install, upgrade, a changed selector, rollback and opt-out',
  async (namespace) => {
    const isHelm = namespace.startsWith('helm');
    const history = [];
    const deploy = async (annotations, labels = {}) => {
      const values = JSON.stringify({ labels, service: { annotations } });
      history.push([annotations, labels]);
      if (isHelm)
        return tool(
          namespace,
          ['upgrade', '--install', 'shop', SHOP_CHART, '-n', namespace, '--values=-'],
          values,
        );
      const manifests = await tool('helm', ['template', 'shop', SHOP_CHART, '--values=-'], values);
      const args = ['-n', namespace, '-f', '-', `--server-side=${namespace === 'server-side'}`];
      await tool('kubectl', ['apply', ...args], manifests);
      // A random order of the selector's keys would show in some of these.
      for (let look = 0; look < 3; look++)
        expect(await tool('kubectl', ['diff', ...args], manifests)).toBe('');
    };
    const rollBackTo = (revision) =>
      isHelm
        ? tool(namespace, ['rollback', 'shop', String(revision), '-n', namespace])
        : deploy(...history[revision - 1]);
    const is = async (selector, moved, pods) => {
      const { spec, metadata } = await plane.kube.get('Service', namespace, 'shop');
      expect([spec.selector, metadata.annotations?.[MOVED]]).toEqual([selector, moved]);
      await routes(namespace, 'shop', pods);
    };
    const [front, back] = ['front', 'back'].map((tier) => `app.kubernetes.io/name=shop,tier=${tier}`);

    await deploy(ACTIVE);
    await is(undefined, front, ['front-0']);
    await deploy({ ...ACTIVE, note: 'upgraded' });
    await is(undefined, front, ['front-0']);
    await deploy(ACTIVE, { tier: 'back' });
    await is(undefined, back, ['back-2']);
    await deploy(ACTIVE, { tier: 'back', zz: 'z', a: '', 'm.example/b': 'b' });
    await is(undefined, 'a=,app.kubernetes.io/name=shop,m.example/b=b,tier=back,zz=z', []);
    await rollBackTo(2);
    await is(undefined, front, ['front-0']);
    await deploy({});
    await is(SHOP, undefined, ['front-0', 'front-1']);
    await rollBackTo(3);
    await is(undefined, back, ['back-2']);
    await deploy({ 'endpointer.dev/fallback': 'tier=back' });
    await is(SHOP, undefined, ['front-0', 'front-1']);
  },
);

describe('the mutating policy', () => {
  test.for(['', 'None'])(
    'gives the selector back when only the rule is removed, with clusterIP %j',
    async (clusterIP) => {
      const selector = { ...SHOP, empty: '' };
      const created = await plane.kube.create(
        plainService('both', `back${clusterIP.toLowerCase()}`, ACTIVE, { selector, clusterIP }),
      );
      expect([created.spec.selector, created.spec.ipFamilyPolicy]).toEqual([undefined, 'SingleStack']);
      const { spec, metadata } = await plane.kube.patch(created, {
        metadata: { annotations: { 'endpointer.dev/active': null } },
      });
      expect([spec.selector, metadata.annotations]).toEqual([selector, undefined]);
    },
  );

  test('gives none back to a Service that swaps the rule for another source', async () => {
    const created = await plane.kube.create(plainService('both', 'swapped', ACTIVE));
    const annotations = { 'endpointer.dev/active': null, 'endpointer.dev/services': 'other' };
    const { spec, metadata } = await plane.kube.patch(created, { metadata: { annotations } });
    expect([spec.selector, Object.keys(metadata.annotations)]).toEqual([
      undefined,
      ['endpointer.dev/services'],
    ]);
  });

  test.for([
    [
      'both',
      {
        'endpointer.dev/fallback': 'a',
        'endpointer.dev/fail-open': 'false',
        'endpointer.dev/probe': 'tcp:1',
      },
    ],
    ['both', undefined],
    ['unserved', { ...ACTIVE, 'endpointer.dev/activ': 'sticky' }],
  ])('in namespace %s, leaves a Service with %j alone', async ([namespace, annotations]) => {
    const { spec, metadata } = await tryCreate(plainService(namespace, 'alone', annotations));
    expect([spec.selector, metadata.annotations]).toEqual([{ app: 'web' }, annotations]);
  });
});

describe('the validating policy', () => {
  const TYPED = [...Object.values(RoutingKey), Annotation.shareWith, Annotation.ignore];
  const verdictOn = (key) =>
    messageOf(tryCreate(plainService('validating', 'web', { [key]: 'x' }, { selector: undefined })));

  test.for([
    ['endpointer.dev/activ', 'active'],
    ['endpointer.dev/Active', 'active'],
    ['endpointer.io/active', 'active'],
    ['endpoiner.dev/fallback', 'fallback'],
    ['endpointer.dev/fallbakc', 'fallback'],
    ['endpointer.dev/standby-of', 'standbys-of'],
    ['endpointer.dev/shared-with', 'share-with'],
  ])('refuses %s', async ([key, meant]) => {
    expect(await verdictOn(key)).toContain(
      `${key} is not an annotation of endpointer. Did you mean endpointer.dev/${meant}?`,
    );
  });

  test('admits every known key, and refuses only keys that the controller takes for a misspelling', async () => {
    for (const key of [...TYPED, 'example.com/active', 'endpoints.kubernetes.io/probe'])
      expect(await verdictOn(key), key).toBe('admitted');
    const random = new Random(25);
    const edit = (key) => {
      const at = random.below(key.length);
      return key.slice(0, at) + random.pick(['', 'x', 'es', 'E']) + key.slice(at + random.below(3));
    };
    let refused = 0;
    for (let round = 0; round < 300; round++) {
      const key = round % 2 ? edit(random.pick(TYPED)) : edit(edit(random.pick(TYPED)));
      if (!(await verdictOn(key)).includes('Did you mean')) continue;
      refused++;
      expect(serviceAnnotationsOf({ [key]: 'x' }).unknownKeys, key).toEqual([
        { key, meant: expect.any(String) },
      ]);
    }
    expect(refused).toBeGreaterThan(100);
  });

  test('refuses a selector that would silence a rule, and gives the remedy', async () => {
    const created = await plane.kube.create(
      objects.service('validating', 'synced', { ours: { active: 'sticky' } }),
    );
    const message = await messageOf(plane.kube.patch(created, { spec: { selector: SHOP } }));
    expect(message).toMatch(
      /endpointer.dev\/active would have no effect beside spec.selector.*services: synced/,
    );
  });

  test('judges only what a request changes', async () => {
    await plane.kube.create(objects.namespace('late'));
    const old = await plane.kube.create(
      plainService('late', 'old', { ...ACTIVE, 'endpointer.dev/fallbak': 'a' }),
    );
    await tool('helm', ['install', 'late', CHART, '--set=namespaces={late}']);
    await tool('kubectl', ['delete', 'mutatingadmissionpolicybinding', 'late-endpointer.default']);
    await eventually(async () =>
      expect(await messageOf(tryCreate(plainService('late', 'new', ACTIVE)))).toContain('denied'),
    );
    const annotate = (annotations) => messageOf(plane.kube.patch(old, { metadata: { annotations } }));
    expect(await annotate({ note: 'unrelated' })).toBe('admitted');
    expect(await annotate({ 'endpointer.dev/standbys-of': 'db' })).toMatch(
      /denied request: endpointer.dev\/standbys-of would/,
    );
  });
});

describe('without a mutating policy, the documented recipe', () => {
  const chart = () => tool('helm', ['template', 'shop', SHOP_CHART]);

  test("of a second Service follows the chart's own", async () => {
    await tool(
      'kubectl',
      ['apply', '-n', 'validating', '-f', '-'],
      `${await chart()}\n---\n${blockWith('services: shop')}`,
    );
    await routes('validating', 'shop', ['front-0', 'front-1']);
    await eventually(async () => expect(await routed('validating', 'shop-active')).toHaveLength(1));
  });

  test('of a Kustomize patch takes the selector away', async () => {
    const folder = join(plane.folder, 'kustomization');
    mkdirSync(folder);
    writeFileSync(join(folder, 'shop.yaml'), await chart());
    writeFileSync(join(folder, 'kustomization.yaml'), blockWith('patches:'));
    await tool('kubectl', ['apply', '-n', 'validating', '-k', folder]);
    await eventually(async () => expect(await routed('validating', 'shop')).toHaveLength(1));
  });
});
