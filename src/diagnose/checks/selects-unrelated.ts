import { lacksPorts } from '../../plan/backend.ts';
import { type Check, declaredPorts, isTransient, ownersOf } from '../check.ts';
import { some, titleOf } from '../finding.ts';
import { strangersIn } from '../strangers.ts';

export const selectsUnrelated: Check = {
  code: 'selects-unrelated',
  *find(subject) {
    const { service, live, inventory } = subject;
    const excluded = strangersIn(subject);
    const strangers = [...excluded];
    const family = ownersOf(live.filter((verdict) => !isTransient(verdict) && !excluded.has(verdict)));
    if (strangers.length > 0) {
      const culprits = ownersOf(strangers);
      const [caught, meant] = [some(culprits.map(titleOf)), some(family.map(titleOf))];
      const getsTraffic = strangers.some(({ backend }) => !lacksPorts(backend, service));
      const targets = some(service.ports.map(({ targetPort }) => String(targetPort)));
      yield {
        severity: getsTraffic ? 'warning' : 'note',
        message: `The selector matches not only ${meant} but also ${caught}, which has ${declaredPorts(strangers)} and not ${targets}.${getsTraffic ? ' It gets a share of the requests.' : ''}`,
        fix: `Select on a label that only ${meant} has.`,
        culprits,
      };
    }
    const own = family.find(({ name }) => name === service.name);
    const namesakes = family.filter(
      (owner) => owner.name !== service.name && inventory.cluster.service(owner),
    );
    if (!own || namesakes.length === 0) return;
    // A Service may cover a canary on purpose. But two Services that each cover the other's workload cannot both be right.
    const mutual = live.some(
      ({ pod, owner }) =>
        owner.name === service.name &&
        inventory.servicesSelecting(pod).some(({ name }) => namesakes.some((other) => other.name === name)),
    );
    yield {
      severity: mutual ? 'warning' : 'note',
      message: `The selector matches not only ${titleOf(own)} but also ${some(namesakes.map(titleOf))}, which has a Service of its own name.${mutual ? " Each of the two Services sends requests to the other's pods." : ''}`,
      fix: `Unless both should get this traffic, select on a label that only ${titleOf(own)} has.`,
      culprits: namesakes,
    };
  },
};
