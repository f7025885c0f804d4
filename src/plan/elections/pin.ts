import { canonicalIp } from '../../model/ip.ts';
import { isDnsName } from '../../model/selector-parser.ts';
import type { Backend } from '../backend.ts';
import { type Election, hostsAmong } from './election.ts';

/** Reads `pod/NAME`, `node/NAME` or `address/ENTRY`. The named backend gets the traffic while it can serve, and no other. */
export function parsePin(text: string): Election | undefined {
  const [, kind, name = ''] = /^(pod|node|address)\/(.+)$/.exec(text) ?? [];
  if (kind === 'address') {
    const entry = canonicalIp(name) || name.toLowerCase().replace(/\.$/, '');
    const isValid = canonicalIp(entry) || isDnsName(entry);
    return isValid
      ? pinned(kind, entry, ({ id, entries }) => entries?.includes(entry) ?? id === `name/${entry}`)
      : undefined;
  }
  if (!isDnsName(name)) return undefined;
  if (kind === 'pod') return pinned(kind, name, ({ pod }) => pod?.name === name);
  return pinned('Node', name, ({ target }) => target?.kind === 'Node' && target.name === name);
}

function pinned(kind: string, name: string, isNamed: (backend: Backend) => boolean): Election {
  return (contenders, context) => {
    const { leads, addressesOf } = hostsAmong(contenders, context);
    const named = contenders.all.filter((backend) => isNamed(backend) && leads(backend));
    const able = contenders.candidates.filter((backend) => named.includes(backend));
    const leader = able.find((backend) => context.published.routesTo(backend)) ?? able[0];
    return {
      chosen: addressesOf(leader),
      named: leader ?? named[0],
      because: { code: 'pinned', kind, name, isReady: leader !== undefined },
      isWaiting: named.some(({ pending }) => pending),
    };
  };
}
