import { metaOf } from '../../model/fields.ts';
import type { Meta } from '../../model/objects.ts';
import type { Selector } from '../../model/selector.ts';
import { labelSelector } from './label-selector.ts';
import type { WireMonitor } from './wire-callers.ts';

export interface Scrape {
  /** A string is a regular expression for the port's name. Undefined stands for every port. */
  readonly port: number | string | undefined;
  /** The port is one that the pods declare, and not one of the Service's. */
  readonly isOfPods: boolean;
}

/** A ServiceMonitor. It finds its Services by their labels. */
export interface Monitor extends Meta {
  readonly is: 'monitor';
  readonly kind: string;
  readonly selector: Selector;
  /** Undefined stands for all namespaces. */
  readonly namespaces: readonly string[] | undefined;
  readonly scrapes: readonly Scrape[];
}

export function projectMonitor(wire: WireMonitor): Monitor {
  const meta = metaOf(wire);
  const { selector, namespaceSelector, endpoints } = wire.spec ?? {};
  const named = namespaceSelector?.matchNames?.length ? namespaceSelector.matchNames : [meta.namespace];
  const scrapes = (endpoints ?? []).map(({ port, targetPort }) => ({
    port: port || targetPort || undefined,
    isOfPods: !port && Boolean(targetPort),
  }));
  return {
    ...meta,
    is: 'monitor',
    kind: 'ServiceMonitor',
    selector: labelSelector(selector ?? {}),
    namespaces: namespaceSelector?.any ? undefined : [...new Set(named)],
    scrapes: [...new Map(scrapes.map((scrape) => [JSON.stringify(scrape), scrape])).values()],
  };
}
