import type { Cidr } from '../model/ip.ts';
import type { Published } from '../model/objects.ts';

export type Ranges = ReadonlyMap<string, readonly Cidr[]>;

export const EVERY_NAMESPACE = '*';

/** What the operator allows Services to publish. The read-only commands use `any` unless they are given the flags. */
export interface Allowances {
  /** The IP ranges of each secondary network. */
  readonly allowedNetworks: Ranges | 'any';
  /** The namespaces that may publish Nodes. */
  readonly allowedNodes: readonly string[] | 'any';
  /** The IP ranges that each namespace may publish. */
  readonly allowedAddresses: Ranges | 'any';
  /** The Secrets that Services may name, each as NAMESPACE/NAME. */
  readonly allowedSecrets: readonly string[] | 'any';
}

export interface Settings extends Allowances {
  readonly scope: 'annotated' | 'all';
  readonly maintainsEndpoints: boolean;
  readonly maintainsSlices: boolean;
  readonly maxEndpointsPerSlice: number;
  readonly stockLabelsEndpoints: boolean;
}

export function maintains(settings: Settings, kind: Published['kind']): boolean {
  return kind === 'Endpoints' ? settings.maintainsEndpoints : settings.maintainsSlices;
}

/** Stock labels its Endpoints from Kubernetes 1.33 on. An older stock would strip the label again. */
export function stockLabelsEndpoints(serverMinorVersion: number): boolean {
  return serverMinorVersion >= 33;
}
