import type { Named } from '../model/objects.ts';
import type { Dictionary, WireLease } from '../model/wire.ts';
import type { Api } from './client/api.ts';
import { LEASES, type Resource } from './resource.ts';

/** All that an elector needs of the API server. */
export interface Lock {
  read(signal?: AbortSignal): Promise<WireLease | undefined>;
  /** Creates the Lease, or updates `current`. It fails with a conflict if that is out of date. */
  write(current: WireLease | undefined, spec: WireLease['spec'], annotations: Dictionary): Promise<WireLease>;
}

/** What the holder says about itself on the Lease. */
export interface Marks {
  readonly labels: Dictionary;
  readonly annotations: Dictionary;
}

/** The Lease is not projected, so that an update keeps whatever others have put on it. */
const RAW_LEASES: Resource<WireLease> = { ...LEASES, project: (lease) => lease };

export function leaseLock(api: Api, id: Named, marks: Marks, timeoutMs: number): Lock {
  const blank = { apiVersion: LEASES.apiVersion, kind: LEASES.kind, metadata: id };
  return {
    read: (signal) => api.get(RAW_LEASES, id, { timeoutMs, signal }),
    write(current, spec, annotations) {
      const base: WireLease = current ?? blank;
      const labels = { ...base.metadata?.labels, ...marks.labels };
      const metadata = { ...base.metadata, labels, annotations: { ...annotations, ...marks.annotations } };
      const lease = { ...base, metadata, spec };
      return api[current ? 'update' : 'create'](RAW_LEASES, lease, { timeoutMs });
    },
  };
}
