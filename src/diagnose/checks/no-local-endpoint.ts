import { listedAddresses } from '../../plan/rows.ts';
import { isReady } from '../../plan/verdict.ts';
import { plural } from '../../runtime/text.ts';
import type { Check, Subject } from '../check.ts';
import { some } from '../finding.ts';

export const noLocalEndpoint: Check = {
  code: 'no-local-endpoint',
  *find(subject) {
    const { service, live } = subject;
    if (service.localPolicies.length === 0 || service.clusterIP === 'None') return;
    if (hasNoNode(subject)) {
      yield {
        severity: 'error',
        message: `${service.localPolicies.map((side) => `${side}TrafficPolicy`).join(' and ')} is Local, but no endpoint is on a Node, so every Node drops those requests.`,
        fix: 'Set the policy to Cluster.',
      };
      return;
    }
    const isGuess = live.some(({ pod }) => pod.standIn);
    const places = isGuess ? guessedPlaces(subject) : bareNodes(subject);
    if (!places) return;
    if (service.localPolicies.includes('internal')) {
      yield {
        severity: isGuess ? 'note' : 'warning',
        message: `internalTrafficPolicy is Local, so requests are dropped on ${places}.`,
        fix: 'Set internalTrafficPolicy to Cluster, or run a pod on every Node that has clients.',
      };
    }
    if (service.localPolicies.includes('external')) {
      yield {
        severity: 'note',
        message: `externalTrafficPolicy is Local, so requests from outside are dropped on ${places}.`,
        fix: "Nothing, if a load balancer checks the Nodes' health. Otherwise set externalTrafficPolicy to Cluster.",
      };
    }
  },
};

function hasNoNode({ assessment, publication }: Subject): boolean {
  const isPlaced =
    assessment.action === 'manage'
      ? assessment.verdicts.map(
          ({ backend }) => backend.nodeName !== '' || !/^(?:address|name)\//.test(backend.id),
        )
      : publication.objects.flatMap(listedAddresses).map(({ address }) => address.nodeName !== '');
  return isPlaced.length > 0 && !isPlaced.includes(true);
}

const isDaemon = ({ live }: Subject): boolean => live.some(({ pod }) => pod.controller?.kind === 'DaemonSet');

function guessedPlaces(subject: Subject): string | undefined {
  return isDaemon(subject) ? undefined : 'every Node that runs none of the pods';
}

function bareNodes(subject: Subject): string | undefined {
  const { assessment, publication, inventory } = subject;
  const served = new Set(
    assessment.action === 'manage'
      ? assessment.verdicts.filter(isReady).map(({ backend }) => backend.nodeName)
      : publication.objects
          .flatMap(listedAddresses)
          .flatMap(({ ready, address }) => (ready ? address.nodeName : [])),
  );
  // If the Service has no endpoint at all, the traffic policy is not the cause.
  if (served.size === 0) return undefined;
  // A DaemonSet usually has no pod on the control plane, and its clients have none there either.
  const skipsControlPlane = isDaemon(subject);
  const bare = inventory.stores.nodes
    .list()
    .filter(
      ({ name, readiness, controlPlane }) =>
        readiness === 'True' && !served.has(name) && !(controlPlane && skipsControlPlane),
    )
    .map(({ name }) => name);
  return bare.length > 0
    ? `${plural(bare.length, 'Node')} without a ready endpoint: ${some(bare.sort())}`
    : undefined;
}
