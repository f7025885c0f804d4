import { join } from 'node:path';
import { succeed } from '../../hack/lab/process.ts';

/** It is its own authority. `names` are subject alternative names, such as `IP:127.0.0.1`. */
export async function selfSigned(folder, name, { subject = `/CN=${name}`, names = 'DNS:none.test' } = {}) {
  const [certificate, key] = ['crt', 'key'].map((type) => join(folder, `${name}.${type}`));
  const request = 'req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256'.split(' ');
  await succeed('openssl', [
    ...request,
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
