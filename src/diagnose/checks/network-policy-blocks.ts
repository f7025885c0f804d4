import { opensPort } from '../../inventory/model/network-policy.ts';
import { type Check, isTransient, ownersOf } from '../check.ts';
import { podsOfOwners, some, titleOf } from '../finding.ts';

export const networkPolicyBlocks: Check = {
  code: 'network-policy-blocks',
  *find({ service, live, policies }) {
    const isolated = live
      .filter((verdict) => !isTransient(verdict))
      .map((verdict) => ({ verdict, applying: policies.isolating(verdict.pod) }))
      .filter(({ applying }) => applying.length > 0);
    for (const { name, protocol } of service.ports) {
      const closed = isolated.flatMap(({ verdict, applying }) => {
        const target = verdict.backend.ports.ports.find(
          (one) => one.name === name && one.protocol === protocol,
        );
        const isOpen =
          !target ||
          applying.some(({ ingress = [] }) =>
            ingress.some((rule) => opensPort(rule, target, verdict.pod.ports)),
          );
        return isOpen ? [] : { verdict, applying, port: `${target.port}/${protocol}` };
      });
      if (closed.length === 0) continue;
      const culprits = [...new Set(closed.flatMap(({ applying }) => applying))];
      const owners = ownersOf(closed.map(({ verdict }) => verdict));
      const ports = some(closed.map(({ port }) => port));
      yield {
        severity: 'warning',
        message: `${some(culprits.map(titleOf))} isolates ${podsOfOwners(owners)}, and no rule admits anyone on port ${ports}.`,
        fix: `Add an ingress rule for ${ports}. A policy names the pods' port, not the Service's.`,
        culprits,
      };
    }
  },
};
