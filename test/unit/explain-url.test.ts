import { expect, test } from 'vitest';
import { service } from '../../hack/lab/objects.ts';
import { onFiles } from '../support/in-process.ts';
import { gateway, ingress, kindsOf, route, workload } from '../support/manifests.ts';

const backendOf = (name) => ({ service: { name, port: { number: 80 } } });
const rule = (host, ...paths) => ({
  host,
  http: { paths: paths.map(([path, pathType, name]) => ({ path, pathType, backend: backendOf(name) })) },
});
const matching = (name, match) => ({ matches: [match], backendRefs: [{ name, port: 80 }] });
const prefix = (value) => ({ path: { type: 'PathPrefix', value } });

const TOWN = [
  ...'home cart exact api any files rest beta shop'.split(' ').map((name) => service('ns', name)),
  workload('app', { app: 'web' }),
  ingress('ns', 'shop', '', 80, {
    rules: [
      rule(
        'shop.example.com',
        ['/', 'Prefix', 'home'],
        ['/cart/', 'Prefix', 'cart'],
        ['/cart', 'Exact', 'exact'],
        ['/api(/|$)(.*)', 'ImplementationSpecific', 'api'],
        ['/files/*', 'ImplementationSpecific', 'files'],
        ['/old', 'Prefix', 'homes'],
      ),
      rule('*.example.com', ['/', 'Prefix', 'any']),
      rule('example.com', ['/only', 'Prefix', 'home']),
    ],
  }),
  ingress('ns', 'rest', '', 80, { rules: [{ host: 'rest.test' }], defaultBackend: backendOf('rest') }),
  gateway('ns', { hostname: '*.gateway.test' }),
  route('ns', 'all', { name: 'any' }),
  route(
    'ns',
    'shop',
    {},
    {
      hostnames: ['shop.gateway.test'],
      rules: [
        matching('home', prefix('/')),
        matching('cart', prefix('/cart')),
        matching('exact', { path: { type: 'Exact', value: '/cart' } }),
        matching('beta', { ...prefix('/beta'), headers: [{ name: 'beta' }] }),
        { matches: [prefix('/moved')], filters: [{ type: 'RequestRedirect' }] },
      ],
    },
  ),
  route('ns', 'astray', { name: 'shop' }, { hostnames: ['astray.test'] }),
];

test.each([
  ['https://shop.example.com', 'home'],
  ['shop.example.com', 'home'],
  ['https://SHOP.example.com.:8443/cart/1?a=b', 'cart'],
  ['https://shop.example.com/cart', 'exact'],
  ['https://shop.example.com/carts', 'home'],
  ['https://shop.example.com/api/v1', 'api'],
  ['https://shop.example.com/apis', 'home'],
  ['https://shop.example.com/files/a', 'files'],
  ['https://www.example.com/cart', 'any'],
  ['http://rest.test/a', 'rest'],
  ['http://shop.gateway.test/cart/1', 'cart'],
  ['http://shop.gateway.test/cart', 'exact'],
  ['http://shop.gateway.test/beta', 'beta home'],
  ['http://a.b.gateway.test/', 'any'],
  ['http://cart.ns/', 'cart'],
  ['http://cart.ns.svc.cluster.local:80/', 'cart'],
])('%s leads to %s', async (url, names) => {
  const { services } = (await onFiles(TOWN, 'explain', url, '-o', 'json')).json;
  expect(services.map(({ name }) => name).join(' ')).toBe(names);
});

test.each([
  ['https://a.b.example.com/', /No Ingress or route in the input serves a.b.example.com/],
  ['https://rest.tset/', /serves rest.tset, and there is no Service tset\/rest. Did you mean "rest.test"/],
  ['https://example.com/cart', /serves example.com, but no path matches \/cart. The paths are: \/only/],
  ['http://shop.gateway.test/moved', /HTTPRoute ns\/shop takes .* it redirects/],
])('%s leads to no Service', async (url, remark) => {
  expect(await onFiles(TOWN, 'explain', url)).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(remark),
  });
});

test.each([
  ['https://shop.example.com/cart/1', []],
  ['https://shop.example.com/old', ['error missing-service']],
  ['https://astray.test', ['error route-not-accepted']],
  ['gateway/edge', ['error route-not-accepted']],
])('%s has only the findings of its own path', async (target, kinds) => {
  expect(kindsOf((await onFiles(TOWN, 'explain', target, '-o', 'json')).json.findings)).toEqual(kinds);
});

test('a finding on a caller of several Services counts once', async () => {
  const rules = ['home', 'cart'].map((name) => matching(name, prefix(`/${name}`)));
  const objects = [
    ...TOWN.slice(0, 10),
    gateway('ns', { protocol: 'TCP' }),
    route('ns', 'shop', {}, { rules }),
  ];
  expect((await onFiles(objects, 'explain')).stdout.match(/route-not-accepted|\d errors?/g)).toEqual([
    'route-not-accepted',
    '1 error',
  ]);
});
