import type { PodDetail } from '../../inventory/model/details.ts';
import { Annotation, Label } from '../../model/keys.ts';
import { keyOf, type Published } from '../../model/objects.ts';
import { ipsOfAddress } from '../../model/published.ts';
import type { ManagedAssessment } from '../../plan/assess.ts';
import { addressIn, titleOfBackend } from '../../plan/backend.ts';
import { MAX_ADDRESSES } from '../../plan/endpoints/truncate.ts';
import { type ListedAddress, listedAddresses } from '../../plan/rows.ts';
import type { Check, Subject } from '../check.ts';
import { type Problem, some } from '../finding.ts';
import { destinations, readyDestinations } from '../publication.ts';

export const notPublished: Check = {
  code: 'not-published',
  explainsOutage: true,
  find(subject) {
    const { assessment, publication } = subject;
    if (assessment.action !== 'manage') return unmirroredAddresses(subject);
    // If both kinds are wrong, one finding says enough.
    return publication.kinds
      .flatMap((kind) => [...unpublishedBackends(subject, assessment, kind)])
      .slice(0, 1);
  },
};

/** Returns a filter that keeps the destinations which should get traffic but were not published at either look. */
function missingFrom(
  { service, confirm }: Subject,
  kind: Published['kind'],
  listed: readonly ListedAddress[],
): (wanted: readonly string[]) => string[] {
  const published = readyDestinations(listed);
  return (wanted) =>
    wanted.filter((one) => !published.has(one) && confirm(`unpublished ${kind} ${keyOf(service)} ${one}`));
}

function* unpublishedBackends(
  subject: Subject,
  { verdicts, families, annotated, routing }: ManagedAssessment<PodDetail>,
  kind: Published['kind'],
): Iterable<Problem> {
  const { service, inventory, publication, causes, unverified } = subject;
  const isEndpoints = kind === 'Endpoints';
  const endpoints = inventory.cluster.endpoints(service);
  if (isEndpoints && endpoints?.annotations.has(Annotation.overCapacity)) return;
  const isSecondKind = kind !== publication.kind;
  const listed = isSecondKind ? (endpoints ? listedAddresses(endpoints) : []) : publication.listed;
  const missing = missingFrom(subject, kind, listed);
  const lacking = verdicts.flatMap(({ state, backend }) => {
    if (state !== 'ready' || unverified.has(backend.id) || backend.pod?.standIn) return [];
    // What is added to a selector is never in the Endpoints.
    if (isEndpoints && routing.adds && !backend.bySpec) return [];
    // An Endpoints holds only the addresses of the Service's first family.
    const ips = (isEndpoints ? [families[0]] : families)
      .map((family) => addressIn(backend, family))
      .filter(Boolean);
    const [first] = ips.flatMap((ip) => missing(destinations(ip, backend.ports.ports)));
    return first ? `${titleOfBackend(backend)} (${first})` : [];
  });
  if (lacking.length === 0) return;
  const cause = causes.whyUnpublished(service);
  const controller =
    annotated || (routing.adds && !verdicts.some((one) => one.backend.bySpec && one.ready))
      ? `endpointer is running and watches namespace ${service.namespace}`
      : "kube-controller-manager's endpoint controllers are running, or endpointer with --scope all";
  const unexplained = inventory.gaps.hides('events')
    ? 'Events, which may say why, could not be read'
    : `No controller seems to be updating ${isSecondKind ? 'it' : 'this Service'}`;
  const reach = isSecondKind
    ? ' The slices are right, so this hits only the programs that read Endpoints.'
    : '';
  // A cluster may do without Endpoints on purpose.
  const mayBeOff = isSecondKind && !endpoints && !cause;
  yield {
    severity: mayBeOff ? 'warning' : 'error',
    message: `No ${kind} lists ${some(lacking.sort())} as ready, though ${lacking.length > 1 ? 'they' : 'it'} should get traffic. ${cause ? `The last Warning Event says: ${cause}` : unexplained}.${reach}`,
    fix: cause
      ? 'Fix the cause that the Event names. The controller retries by itself.'
      : `Check that ${controller}.${mayBeOff ? ' If it writes only slices, add --resources endpointslices to this command.' : ''}`,
  };
}

function* unmirroredAddresses(subject: Subject): Iterable<Problem> {
  const { service, publication, causes } = subject;
  const endpoints = publication.objects.find(({ kind }) => kind === 'Endpoints');
  if (publication.kind !== 'EndpointSlice' || !endpoints) return;
  const wanted = listedAddresses(endpoints).filter(({ ready }) => ready);
  const optsOut = endpoints.labels.get(Label.skipMirror) === 'true';
  // No mirror is expected if the owner writes the slices too, or if there are more addresses than stock mirrors.
  if (publication.listed.some(({ ready }) => ready) && (optsOut || wanted.length > MAX_ADDRESSES)) return;
  const missing = missingFrom(subject, publication.kind, publication.listed);
  const lacking = wanted.flatMap(({ address, ports }) =>
    ipsOfAddress(address).filter((ip) => missing(destinations(ip, ports)).length > 0),
  );
  if (lacking.length === 0) return;
  const cause = optsOut ? `It has the label ${Label.skipMirror}` : causes.whyUnpublished(service);
  yield {
    severity: 'error',
    message: `Endpoints ${service.name} lists ${some(lacking)}, but no EndpointSlice mirrors that, and kube-proxy reads only slices. ${cause ?? 'No controller seems to be updating this Service'}.`,
    fix: `Write an EndpointSlice for it, or ${optsOut ? 'remove that label' : "check that kube-controller-manager's mirroring controller is running"}.`,
  };
}
