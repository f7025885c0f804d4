import { join } from 'node:path';
import { succeed } from '../../hack/lab/process.ts';

/** Without an `issuer`, the certificate is its own authority. `names` are its alternative names, such as `IP:127.0.0.1`. */
export async function makeCertificate(
  folder,
  name,
  { subject = `/CN=${name}`, names = 'DNS:none.test', issuer = undefined } = {},
) {
  const [certificate, key] = ['crt', 'key'].map((type) => join(folder, `${name}.${type}`));
  const request = 'req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256'.split(' ');
  await succeed('openssl', [
    ...request,
    ...(issuer ? ['-CA', issuer.certificate, '-CAkey', issuer.key] : []),
    '-subj',
    subject,
    '-addext',
    `subjectAltName=${names}`,
    '-keyout',
    key,
    '-out',
    certificate,
  ]);
  return { certificate, key };
}
