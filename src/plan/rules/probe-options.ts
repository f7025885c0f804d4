import { parseDuration } from '../../model/duration.ts';
import { canonicalIp } from '../../model/ip.ts';
import { RoutingKey } from '../../model/keys.ts';
import { DEFAULT_PROBE_OPTIONS, type ProbeOptions, type SecretKey } from '../../model/polling.ts';
import { isDnsName } from '../../model/selector-parser.ts';
import type { Rule } from '../phases.ts';
import type { Settings } from '../settings.ts';

/** No message repeats a value, or an unknown name: either may be a password that was written here by mistake. */
const READERS = new Map<string, (text: string) => Partial<ProbeOptions>>([
  ['period', (text) => ({ periodMs: duration(text, '1h') })],
  ['timeout', (text) => ({ timeoutMs: duration(text, '10s') })],
  ['failures', (text) => ({ failures: count(text) })],
  ['successes', (text) => ({ successes: count(text) })],
  [
    'host',
    (text) => ({
      host: isDnsName(text.toLowerCase()) ? text : canonicalIp(text) || must('a DNS name or an IP'),
    }),
  ],
  ['user', (text) => ({ user: identifier(text) })],
  ['database', (text) => ({ database: identifier(text) })],
  ['password', (text) => ({ password: secretKey(text) })],
  ['tls', (text) => ({ tls: text === 'true' || (text !== 'false' && must('true or false')) })],
  ['ca', (text) => ({ ca: secretKey(text) })],
]);

/** Tunes `probe`, `pod-probe`, and an `active` that asks the backends. */
export const probeOptions: Rule = {
  key: RoutingKey.probeOptions,
  onlyAdds: true,
  needsOneOf: [RoutingKey.probe, RoutingKey.podProbe, RoutingKey.active],
  parse(value, settings, namespace) {
    const options = value.split(',').map(readOption).reduce(withOption, {});
    if (options.ca && options.tls === false) throw new Error('ca has no effect beside tls=false');
    for (const key of [options.password, options.ca]) if (key) checkAllowed(key, settings, namespace);
    return { probeOptions: { ...DEFAULT_PROBE_OPTIONS, ...options } };
  },
  whileInvalid: { probeOptions: 'invalid' },
};

function readOption(option: string, index: number): [string, Partial<ProbeOptions>] {
  const [, name = '', text = ''] = /^([a-z]+)\s*=(.*)$/s.exec(option.trim()) ?? [];
  const read = READERS.get(name);
  if (!read)
    throw new Error(
      `option ${index + 1} must be NAME=VALUE, where NAME is one of ${[...READERS.keys()].join(', ')}`,
    );
  try {
    return [name, read(text.trim())];
  } catch (error) {
    throw new Error(`${name} ${(error as Error).message}`, { cause: error });
  }
}

function withOption(
  options: Partial<ProbeOptions>,
  [name, option]: [string, Partial<ProbeOptions>],
): Partial<ProbeOptions> {
  if (Object.keys(option).some((field) => field in options)) throw new Error(`${name} is given twice`);
  return { ...options, ...option };
}

function checkAllowed({ secret }: SecretKey, { allowedSecrets }: Settings, namespace: string): void {
  const name = `${namespace}/${secret}`;
  if (allowedSecrets !== 'any' && !allowedSecrets.includes(name))
    throw new Error(`Secret ${secret} is not allowed; the operator allows it with --allow-secret ${name}`);
}

function must(expected: string): never {
  throw new Error(`must be ${expected}`);
}

function duration(text: string, most: string): number {
  const ms = parseDuration(text) ?? 0;
  return ms >= 100 && ms <= (parseDuration(most) ?? 0) ? ms : must(`a duration from 100ms to ${most}`);
}

function count(text: string): number {
  return /^[1-9]\d?$/.test(text) ? Number(text) : must('a whole number from 1 to 99');
}

function identifier(text: string): string {
  return /^\P{Cc}{1,128}$/u.test(text) ? text : must('1 to 128 printable characters');
}

function secretKey(text: string): SecretKey {
  const [, secret = '', key = ''] = /^([^/]+)\/([\w.-]{1,253})$/.exec(text) ?? [];
  return isDnsName(secret) ? { secret, key } : must("SECRET/KEY, for a Secret in the Service's namespace");
}
