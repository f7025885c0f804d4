// The certificates that kubectl trusts when a kubeconfig names no CA. Node 20 cannot read them by itself.
import { readdir, readFile } from 'node:fs/promises';
import { delimiter, join } from 'node:path';
import { rootCertificates } from 'node:tls';

/** Where Linux distributions keep their bundle. The first that exists counts. */
const BUNDLES = [
  '/etc/ssl/certs/ca-certificates.crt',
  '/etc/pki/tls/certs/ca-bundle.crt',
  '/etc/ssl/ca-bundle.pem',
  '/etc/pki/tls/cacert.pem',
  '/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem',
  '/etc/ssl/cert.pem',
];
const FOLDERS = ['/etc/ssl/certs', '/etc/pki/tls/certs'];

/** `SSL_CERT_FILE` replaces the bundle, and `SSL_CERT_DIR` the folders. Where the system has none, Node's own count. */
export async function systemCertificates(env = process.env): Promise<string[]> {
  const { SSL_CERT_FILE: file, SSL_CERT_DIR: folders, NODE_EXTRA_CA_CERTS: extra } = env;
  const bundles = await certificatesIn(file ? [file] : BUNDLES);
  const loose = await Promise.all(
    (folders ? folders.split(delimiter) : FOLDERS).map(async (folder) => {
      const names = await readdir(folder).catch(() => []);
      return certificatesIn(names.map((name) => join(folder, name)));
    }),
  );
  const found = [...bundles.slice(0, 1), ...loose.flat()].flat();
  const extras = (await certificatesIn(extra ? [extra] : [])).flat();
  return [...new Set([...(found.length > 0 ? found : rootCertificates), ...extras])];
}

/** The certificates of each file that can be read and has any. */
async function certificatesIn(paths: readonly string[]): Promise<string[][]> {
  const texts = await Promise.all(paths.map((path) => readFile(path, 'latin1').catch(() => '')));
  return texts
    .map((text) => text.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? [])
    .filter(({ length }) => length > 0);
}
