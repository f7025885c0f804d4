import type { Named } from '../../model/objects.ts';

/** The Service behind `[HOST.]NAME.NAMESPACE.svc[.DOMAIN]`, and that domain. */
export function serviceBehind(dnsName: string): (Named & { readonly domain: string }) | undefined {
  const [, name, namespace, domain = ''] =
    /^(?:[^.]+\.)??([^.]+)\.([^.]+)\.svc(?:\.(.*?))?\.?$/.exec(dnsName.toLowerCase()) ?? [];
  return name && namespace ? { namespace, name, domain } : undefined;
}

/** The Service of this cluster that an ExternalName stands for. Any other domain may be another cluster's. */
export function aliasedService(externalName: string): Named | undefined {
  const service = serviceBehind(externalName);
  return service && ['', 'cluster.local'].includes(service.domain) ? service : undefined;
}
