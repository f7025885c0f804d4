import type { PodDetail } from '../../model/details.ts';
import { Annotation, Label } from '../../model/keys.ts';
import { ipsOfAddress } from '../../model/published.ts';
import type { ManagedAssessment } from '../../plan/assess.ts';
import { addressIn, titleOfBackend } from '../../plan/backend.ts';
import { MAX_ADDRESSES } from '../../plan/endpoints/truncate.ts';
import type { Check, Subject } from '../check.ts';
import { type Problem, some } from '../finding.ts';
import { destinations, readyDestinations, routesOf } from '../publication.ts';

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

/** Gives those of an address's destinations that should get traffic and, at every look, got none. */
function missingFrom({ service, publication, confirm }: Subject): (wanted: readonly string[]) => string[] {
  const published = readyDestinations(publication.routes);
  return (wanted) =>
    wanted.filter(
      (one) => !published.has(one) && confirm(`unpublished ${service.namespace}/${service.name} ${one}`),
    );
}

function* unpublishedBackends(
  subject: Subject,
  { verdicts, families, annotated }: ManagedAssessment<PodDetail>,
): Iterable<Problem> {
  const { service, inventory, publication, causes } = subject;
  const isEndpoints = publication.kind === 'Endpoints';
  if (isEndpoints && publication.routes[0]?.object.annotations.has(Annotation.overCapacity)) return;
  const missing = missingFrom(subject);
  const lacking = verdicts.flatMap(({ state, backend }) => {
    if (state !== 'ready' || backend.pod?.standIn) return [];
    // Endpoints hold only the first family.
    const ips = (isEndpoints ? [families[0]] : families)
      .map((family) => addressIn(backend, family))
      .filter(Boolean);
    const [first] = ips.flatMap((ip) => missing(destinations(ip, backend.ports.ports)));
    return first ? `${titleOfBackend(backend)} (${first})` : [];
  });
  if (lacking.length === 0) return;
  const cause = causes.whyUnpublished(service);
  const controller = annotated
    ? `endpointer is running and watches namespace ${service.namespace}`
    : "kube-controller-manager's endpoint controllers are running, or endpointer with --scope all";
  const unexplained = inventory.gaps.hides('events')
    ? 'Events, which may say why, could not be read'
    : 'No controller seems to serve it';
  yield {
    severity: 'error',
    message: `No ${publication.kind} lists ${some(lacking.sort())} as ready, though ${lacking.length > 1 ? 'they' : 'it'} should get traffic. ${cause ? `The last Warning Event says: ${cause}` : unexplained}.`,
    fix: cause ? 'Remove that obstacle. The controller keeps trying.' : `Check that ${controller}.`,
  };
}

function* unmirroredAddresses(subject: Subject): Iterable<Problem> {
  const { service, publication, causes } = subject;
  const endpoints = publication.objects.find(({ kind }) => kind === 'Endpoints');
  if (publication.kind !== 'EndpointSlice' || !endpoints) return;
  const wanted = routesOf(endpoints).filter(({ ready }) => ready);
  const optsOut = endpoints.labels.get(Label.skipMirror) === 'true';
  // Its owner writes the slices too, or there are more addresses than stock mirrors.
  if (publication.routes.some(({ ready }) => ready) && (optsOut || wanted.length > MAX_ADDRESSES)) return;
  const missing = missingFrom(subject);
  const lacking = wanted.flatMap(({ address, ports }) =>
    ipsOfAddress(address).filter((ip) => missing(destinations(ip, ports)).length > 0),
  );
  if (lacking.length === 0) return;
  const cause = optsOut ? `It has the label ${Label.skipMirror}` : causes.whyUnpublished(service);
  yield {
    severity: 'error',
    message: `Endpoints ${service.name} lists ${some(lacking)}, but no EndpointSlice mirrors that, and kube-proxy reads only slices. ${cause ?? 'No controller seems to serve it'}.`,
    fix: `Write an EndpointSlice for it, or ${optsOut ? 'remove that label' : "check that kube-controller-manager's mirroring controller is running"}.`,
  };
}
