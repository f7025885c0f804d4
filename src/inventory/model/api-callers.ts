// Projections of the objects that make the API server call a Service.
import { conditionOf, metaOf } from '../../model/fields.ts';
import type { Call, CallerMeta } from './callers.ts';
import { causeText } from './why-unready.ts';
import type {
  WireApiService,
  WireDefinition,
  WireServiceRef,
  WireWebhook,
  WireWebhooks,
} from './wire-callers.ts';

export interface ApiCaller extends CallerMeta {
  readonly is: 'api-server';
  /** What an APIService's status says about the API server's last check, if there is a status. */
  readonly availability?: { readonly isAvailable: boolean; readonly text: string } | undefined;
}

export function projectWebhooks(wire: WireWebhooks, kind: string): ApiCaller {
  // A webhook without rules matches no request, so it calls nothing.
  const calls = (wire.webhooks ?? [])
    .filter(({ rules }) => rules?.length)
    .flatMap((webhook) => callTo(webhook.clientConfig?.service, webhook.name ?? '', blockedBy(webhook)));
  return { ...metaOf(wire), is: 'api-server', kind, calls };
}

function blockedBy({ failurePolicy, rules }: WireWebhook): string | undefined {
  if (failurePolicy === 'Ignore') return undefined;
  const listed = (words: readonly string[], all: string): string => {
    const distinct = [...new Set(words)];
    if (distinct.length === 0 || distinct.some((word) => word.startsWith('*'))) return all;
    return distinct.slice(0, 4).join(', ') + (distinct.length > 4 ? ' and more' : '');
  };
  const operations = (rules ?? []).flatMap((rule) => rule.operations ?? []);
  const resources = (rules ?? []).flatMap((rule) => rule.resources ?? []);
  return `${listed(operations, 'every write')} of ${listed(resources, 'whatever its rules match')}`;
}

export function projectDefinition(wire: WireDefinition, kind: string): ApiCaller {
  const { strategy, webhook } = wire.spec?.conversion ?? {};
  const blocks = `every request for ${wire.metadata?.name} that needs a conversion`;
  const calls =
    strategy === 'Webhook' ? callTo(webhook?.clientConfig?.service, 'conversion webhook', blocks) : [];
  return { ...metaOf(wire), is: 'api-server', kind, calls };
}

export function projectApiService(wire: WireApiService, kind: string): ApiCaller {
  const { spec, status } = wire;
  const blocks = `the ${spec?.group}/${spec?.version} API, its discovery, and with that the deletion of namespaces`;
  const available = conditionOf(status?.conditions, 'Available');
  return {
    ...metaOf(wire),
    is: 'api-server',
    kind,
    calls: callTo(spec?.service, '', blocks),
    availability: available && { isAvailable: available.status === 'True', text: causeText(available) },
  };
}

function callTo(to: WireServiceRef | null | undefined, via: string, blocks: string | undefined): Call[] {
  if (!to?.name) return [];
  return [{ service: { namespace: to.namespace ?? '', name: to.name }, port: to.port ?? 443, via, blocks }];
}
