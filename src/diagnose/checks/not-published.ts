import type { PodDetail } from '../../inventory/model/details.ts';
import { Annotation, Label } from '../../model/keys.ts';
import { ipsOfAddress } from '../../model/published.ts';
import type { ManagedAssessment } from '../../plan/assess.ts';
import { addressIn, titleOfBackend } from '../../plan/backend.ts';
import { MAX_ADDRESSES } from '../../plan/endpoints/truncate.ts';
import { listedAddresses } from '../../plan/rows.ts';
import type { Check, Subject } from '../check.ts';
import { type Problem, some } from '../finding.ts';
import { destinations, readyDestinations } from '../publication.ts';

export const notPublished: Check = {
  code: 'not-published',
  explainsOutage: true,
  find(subject) {
    const { assessment, publication } = subject;
    if (!publication.kind) return [];
    return assessment.action === 'manage'
      ? unpublishedBackends(subject, assessment)
      : unmirroredAddresses(subject);
  },
};

/** Returns a filter that keeps the destinations which should get traffic but were not published at either look. */
function missingFrom({ service, publication, confirm }: Subject): (wanted: readonly string[]) => string[] {
  const published = readyDestinations(publication.listed);
  return (wanted) =>
    wanted.filter(
      (one) => !published.has(one) && confirm(`unpublished ${service.namespace}/${service.name} ${one}`),
    );
}

function* unpublishedBackends(
  subject: Subject,
  { verdicts, families, annotated, routing }: ManagedAssessment<PodDetail>,
): Iterable<Problem> {
  const { service, inventory, publication, causes, unverified } = subject;
  const isEndpoints = publication.kind === 'Endpoints';
  if (isEndpoints && publication.listed[0]?.object.annotations.has(Annotation.overCapacity)) return;
  const missing = missingFrom(subject);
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
    : 'No controller seems to be updating this Service';
  yield {
    severity: 'error',
    message: `No ${publication.kind} lists ${some(lacking.sort())} as ready, though ${lacking.length > 1 ? 'they' : 'it'} should get traffic. ${cause ? `The last Warning Event says: ${cause}` : unexplained}.`,
    fix: cause
      ? 'Fix the cause that the Event names. The controller retries by itself.'
      : `Check that ${controller}.`,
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
  const missing = missingFrom(subject);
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
