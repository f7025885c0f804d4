// A Service without endpoints is worse when the API server depends on it.
import { servesPort } from '../plan/ports.ts';
import type { Check, Subject } from './check.ts';
import { notPublished } from './checks/not-published.ts';
import { some } from './finding.ts';
import { callerTitle, isCallTo, type Link } from './links.ts';
import { type Route, routesOf } from './publication.ts';

/** The same check, whose findings are errors while they make requests of the API server fail. */
export function escalating(check: Check): Check {
  return {
    code: check.code,
    *find(subject) {
      for (const problem of check.find(subject)) {
        const blocked = !problem.isGuess && blockedRequests(subject, check === notPublished);
        yield blocked ? { ...problem, severity: 'error', message: `${problem.message} ${blocked}` } : problem;
      }
    },
  };
}

/** A sentence on what fails for want of a ready endpoint. Undefined if no call of the API server does. */
function blockedRequests(subject: Subject, isPublicationWrong: boolean): string | undefined {
  const failing = subject.callers.filter(
    (link) => link.call.blocks && !isAnswered(link, subject, isPublicationWrong),
  );
  if (failing.length === 0) return undefined;
  const effects = failing.map((link) => `${link.call.blocks}, through ${callerTitle(link)}`);
  return `That blocks ${some(effects, 3, '; and ')}.`;
}

function isAnswered(
  { call }: Link,
  { service, assessment, publication }: Subject,
  isPublicationWrong: boolean,
): boolean {
  const called = service.ports.filter((port) => isCallTo(call, port));
  const ports = called.length > 0 ? called : service.ports;
  const answers = (route: Route): boolean => route.ready && ports.some((port) => servesPort(route, port));
  if (isPublicationWrong) return publication.routes.some(answers);
  if (assessment.action !== 'manage') return publication.objects.flatMap(routesOf).some(answers);
  return assessment.verdicts.some(
    ({ state, backend }) => state === 'ready' && ports.some((port) => servesPort(backend.ports, port)),
  );
}
