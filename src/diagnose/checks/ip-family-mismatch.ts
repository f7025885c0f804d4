import { familyOf } from '../../model/ip.ts';
import { addressesOf, ipsOfAddress } from '../../model/published.ts';
import { addressIn } from '../../plan/backend.ts';
import { network } from '../../plan/rules/network.ts';
import { type Check, podNames } from '../check.ts';
import { some } from '../finding.ts';

export const ipFamilyMismatch: Check = {
  code: 'ip-family-mismatch',
  *find({ service, assessment, live, publication }) {
    if (assessment.action !== 'manage') {
      const ips = publication.objects.flatMap(addressesOf).flatMap(ipsOfAddress);
      const isUsable = (ip: string): boolean => service.families.includes(familyOf(ip));
      const hasClusterIp = service.families.length > 0 && service.clusterIP !== 'None';
      if (!hasClusterIp || ips.length === 0 || ips.some(isUsable)) return;
      yield {
        severity: 'error',
        message: `The Service is ${service.families.join(' and ')}, but only ${some(ips)} is published.`,
        fix: 'Set spec.ipFamilies to what the addresses are, or publish addresses of that family.',
      };
      return;
    }
    const { families, annotated } = assessment;
    if (annotated && service.annotations.has(network.key)) return;
    // The API server gives a headless Service without a selector both families, whatever the cluster has.
    const checked = annotated && service.clusterIP === 'None' ? [families[0]] : families;
    const addressed = live.filter(({ pod }) => pod.ipv4 || pod.ipv6);
    for (const family of checked) {
      const lacking = addressed.filter(({ pod }) => addressIn(pod, family) === '');
      if (lacking.length === 0) continue;
      yield {
        severity: lacking.length === addressed.length && families.length === 1 ? 'error' : 'warning',
        message: `The Service is ${families.join(' and ')}, but ${podNames(lacking)} ${lacking.length > 1 ? 'have' : 'has'} no ${family} address.`,
        fix: `Set spec.ipFamilies to what the pods have, or give the pod network ${family} addresses.`,
      };
    }
  },
};
