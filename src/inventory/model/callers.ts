// What the objects that send requests to Services have in common.
import type { Meta, Named } from '../../model/objects.ts';

/** One reference to a Service. */
export interface Call {
  readonly service: Named;
  /** The number or the name of one of the Service's ports. */
  readonly port: number | string | undefined;
  /** A call goes to a TCP port unless this is set. */
  readonly isUdp?: boolean;
  /** Which part of the caller: a host and path, or a webhook's name. */
  readonly via: string;
  /** What the API server cannot do while the Service does not answer. */
  readonly blocks?: string | undefined;
  readonly needsGrant?: boolean;
}

export interface PathMatch {
  /** `prefix` compares whole segments, and `start` compares characters. */
  readonly type: 'exact' | 'prefix' | 'start' | 'regex';
  readonly value: string;
  /** The match also asks for a method, a header or a query parameter. */
  readonly isConditional?: boolean;
}

/** A rule of an Ingress or a route: the requests that it takes, and where it sends them. */
export interface HttpRule {
  /** An empty list stands for any host. */
  readonly hosts: readonly string[];
  /** An empty list marks an Ingress's default backend, which takes what no path does. */
  readonly paths: readonly PathMatch[];
  readonly calls: readonly Call[];
}

export interface CallerMeta extends Meta {
  readonly kind: string;
  readonly calls: readonly Call[];
}
