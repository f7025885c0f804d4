import { expect, test } from 'vitest';
import { proxyFor } from '../../src/kube/client/proxy.ts';

const HTTPS_PROXY = 'proxy.test:3128';

test.for([
  ['api.corp.test', 'corp.test', false],
  ['corp.test', 'CORP.test', false],
  ['api.corp.test', '.corp.test', false],
  ['api.corp.test', '*.corp.test', false],
  ['corp.test', '.corp.test', true],
  ['notcorp.test', 'corp.test', true],
  ['corp.test', 'corp.test:443', false],
  ['corp.test:6443', 'corp.test:443', true],
  ['corp.test', ',,10.0.0.0/8', true],
  ['10.96.0.1', '10.96.0.0/12', false],
  ['10.96.0.1', '0.1', true],
  ['[fd00::1]:6443', 'fd00::/8', false],
  ['[fd00::1]:6443', '[fd00:0::1]:6443', false],
  ['[fd00::1]', 'fd00::2', true],
  ['[::1]', '', false],
  ['localhost', '', false],
])('%s with no_proxy=%j goes through the proxy: %s', ([host, no_proxy, isUsed]) => {
  const proxy = proxyFor(new URL(`https://${host}`), undefined, { HTTPS_PROXY, no_proxy });
  expect(proxy?.href).toBe(isUsed ? 'http://proxy.test:3128/' : undefined);
});

test('proxy-url wins over the environment', () => {
  expect(proxyFor(new URL('https://localhost'), 'socks5://own:1', { HTTPS_PROXY, NO_PROXY: '*' }).host).toBe(
    'own:1',
  );
});

test('the error for a bad proxy leaves out its password', () => {
  expect(() =>
    proxyFor(new URL('https://api.test'), undefined, { HTTPS_PROXY: 'ftp://u:secret@proxy' }),
  ).toThrow(/^HTTPS_PROXY is not a valid http, https or socks5 URL$/);
});
