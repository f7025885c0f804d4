// What particular callers cannot use. docs/reference/consumers.md says where each fact comes from.
import type { Link } from '../../inventory/links.ts';
import type { ServiceDetail } from '../../inventory/model/details.ts';
import type { Address } from '../../model/objects.ts';
import { listedAddresses } from '../../plan/rows.ts';
import type { Check, Subject } from '../check.ts';
import { callerTitle, fullTitleOf, type Problem, some } from '../finding.ts';

const code = 'unroutable-backend';

export const unroutableBackend: Check = {
  code,
  find: (subject) => [
    ...headlessBehindApiServer(subject),
    ...hostsBehindPodBalancer(subject),
    ...withoutNodePort(subject),
  ],
};

/** Runs only if no other error explains why the API server cannot use the Service. */
export const unavailableApi: Check = {
  code,
  *find({ callers, service, inventory }) {
    for (const { caller, call } of callers) {
      if (caller.is !== 'api-server' || caller.availability?.isAvailable !== false) continue;
      // An apply may repair what the status complains about.
      yield {
        severity: inventory.previews(service) ? 'warning' : 'error',
        message: `The status of ${fullTitleOf(caller)} says that it is not available: ${caller.availability.text}. That blocks ${call.blocks}.`,
        fix: "Fix the cause that is quoted. The API server needs a way to the pods' port, and must trust their certificate.",
        culprits: [caller],
      };
    }
  },
};

function* headlessBehindApiServer({ service, callers }: Subject): Iterable<Problem> {
  const failing = callers.filter(
    ({ caller }) => caller.is === 'api-server' && !caller.availability?.isAvailable,
  );
  if (service.clusterIP !== 'None' || failing.length === 0) return;
  const blocked = some(
    failing.flatMap(({ call }) => call.blocks ?? []),
    3,
    '; and ',
  );
  yield {
    severity: 'error',
    message: `The Service is headless, but the API server calls it by its cluster IP for ${some(failing.map(callerTitle))}.${blocked && ` That blocks ${blocked}.`}`,
    fix: 'Remove clusterIP: None. It works only where the API server runs with --enable-aggregator-routing.',
    culprits: failing.map(({ caller }) => caller),
  };
}

/** The annotation on the Service wins over the one on the Ingress. */
function albTargetTypeOf({ caller }: Link, service: ServiceDetail): string {
  if (caller.is !== 'ingress') return '';
  const isAlb = caller.albTargetType !== '' || (caller.className || caller.annotatedClass).includes('alb');
  return isAlb ? service.albTargetType || caller.albTargetType : '';
}

function takesOnlyPods(link: Link, service: ServiceDetail): boolean {
  const isGoogles =
    link.caller.is === 'ingress' && /^(?:gce.*)?$/.test(link.caller.annotatedClass || link.caller.className);
  return albTargetTypeOf(link, service) === 'ip' || (isGoogles && service.usesGoogleEndpointGroups);
}

function* hostsBehindPodBalancer({ service, assessment, publication, callers }: Subject): Iterable<Problem> {
  const links = callers.filter((link) => takesOnlyPods(link, service));
  const balancers = [
    service.podBalancer ?? [],
    links.map(({ caller }) => `the load balancer of ${fullTitleOf(caller)}`),
  ].flat();
  if (balancers.length === 0) return;
  const backends: { name: string; target: Address['target'] }[] =
    assessment.action === 'manage'
      ? assessment.verdicts
          .filter(({ backend }) => !backend.id.startsWith('Service/'))
          .map(({ backend }) => ({ name: backend.id, target: backend.target }))
      : publication.objects
          .flatMap(listedAddresses)
          .map(({ address }) => ({ name: address.ip, target: address.target }));
  const hosts = backends.filter(({ target }) => target?.kind !== 'Pod');
  if (hosts.length === 0) return;
  yield {
    severity: 'error',
    message: `Only pods get traffic from ${some(balancers)}, so ${some(hosts.map(({ name }) => name))} gets none from there.`,
    fix: "Have the load balancer send its requests to the Service's node ports, as AWS's target type instance does, or put a proxy pod in between.",
    culprits: links.map(({ caller }) => caller),
  };
}

function* withoutNodePort({ service, callers }: Subject): Iterable<Problem> {
  const links = callers.filter((link) => albTargetTypeOf(link, service) === 'instance');
  if (links.length === 0 || ['NodePort', 'LoadBalancer'].includes(service.type)) return;
  yield {
    severity: 'error',
    message: `${some(links.map(({ caller }) => fullTitleOf(caller)))} has the target type instance, which needs a node port, and the Service has none.`,
    fix: 'Make the Service a NodePort, or set the target type to ip.',
    culprits: links.map(({ caller }) => caller),
  };
}
