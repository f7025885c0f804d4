import { parseCidr } from '../../src/model/ip.ts';
import { Scene } from './scene.ts';

export const ranges = (key, ...cidrs) => new Map([[key, cidrs.map(parseCidr)]]);
const ALLOWED = {
  allowedNodes: ['ns'],
  allowedAddresses: ranges('ns', '10.9.0.0/16', 'fd09::/64'),
  allowedSecrets: ['ns/db'],
};
export const specOf = (...ipFamilies) => ({ ports: [{ port: 80, targetPort: 8080 }], ipFamilies });
export const PASSING = { failure: undefined };
export const FAILING = { failure: 'ECONNREFUSED' };
export const answer = (...ips) => ({
  ips: { IPv4: ips.filter((ip) => !ip.includes(':')), IPv6: ips.filter((ip) => ip.includes(':')) },
  failure: undefined,
});
export const NO_ANSWER = { ips: {}, failure: 'ETIMEOUT' };

class HostScene extends Scene {
  annotate(ours, spec = specOf('IPv4')) {
    return this.service({ ours: { selector: null, ...ours }, spec });
  }

  get short() {
    return this.published()
      .join(' ')
      .replaceAll(/address\/(10\.9\.0)?|Node\//g, '');
  }

  get dialled() {
    return this.assess().queries.probes.map(({ ip }) => ip);
  }

  /** As a new process finds things: with what is published, and no answers. */
  restart({ polls = true } = {}) {
    this.cluster.polls = polls;
    return this.answer('names', '', undefined).answer('probes', '', undefined).answer('roles', '', undefined);
  }
}

export const sceneOf = (ours, spec = undefined, settings = {}) =>
  new HostScene({ ...ALLOWED, ...settings }).annotate(ours, spec);
