// A Service without endpoints is worse when the API server depends on it.
import { isCallTo, type Link } from '../inventory/links.ts';
import { servesPort } from '../plan/ports.ts';
import { type ListedAddress, listedAddresses } from '../plan/rows.ts';
import type { Check, Subject } from './check.ts';
import { notPublished } from './checks/not-published.ts';
import { callerTitle, some } from './finding.ts';

/** Wraps a check, so that its findings become errors if the problem makes requests to the API server fail. */
export function escalating(check: Check): Check {
  return {
    ...check,
    *find(subject) {
      for (const problem of check.find(subject)) {
        const blocked = !problem.isGuess && blockedRequests(subject, check === notPublished);
        yield blocked ? { ...problem, severity: 'error', message: `${problem.message} ${blocked}` } : problem;
      }
    },
  };
}

/** A sentence on which API requests fail because the Service has no ready endpoint. Undefined if none does. */
function blockedRequests(subject: Subject, isPublicationWrong: boolean): string | undefined {
  const failing = subject.callers.filter(
    (link) => link.call.blocks && !isAnswered(link, subject, isPublicationWrong),
  );
  if (failing.length === 0) return undefined;
  const effects = failing.map((link) => `${link.call.blocks}, through ${callerTitle(link)}${statusOf(link)}`);
  return `That blocks ${some(effects, 3, '; and ')}.`;
}

function statusOf({ caller }: Link): string {
  const availability = caller.is === 'api-server' ? caller.availability : undefined;
  return availability?.isAvailable === false ? `, whose status says ${availability.text}` : '';
}

function isAnswered(
  { caller, call }: Link,
  { service, assessment, publication }: Subject,
  isPublicationWrong: boolean,
): boolean {
  const called = service.ports.filter((port) => isCallTo(call, port));
  const ports = called.length > 0 ? called : service.ports;
  const answers = (entry: ListedAddress): boolean =>
    entry.ready && ports.some((port) => servesPort(entry, port));
  // Before Kubernetes 1.34, the API server judges an APIService by the Endpoints.
  const endpoints =
    caller.kind === 'APIService' ? publication.objects.filter(({ kind }) => kind === 'Endpoints') : [];
  if (isPublicationWrong)
    return (
      publication.listed.some(answers) && endpoints.every((object) => listedAddresses(object).some(answers))
    );
  if (assessment.action !== 'manage') return publication.objects.flatMap(listedAddresses).some(answers);
  return assessment.verdicts.some(
    ({ state, backend }) => state === 'ready' && ports.some((port) => servesPort(backend.ports, port)),
  );
}
