import { classOf } from '../../inventory/front-door/ingress-class.ts';
import type { Inventory } from '../../inventory/inventory.ts';
import type { Ingress } from '../../inventory/model/ingress.ts';
import type { CallerCheck } from '../check.ts';
import { fullTitleOf, type Problem, some } from '../finding.ts';

export const ingressNotServed: CallerCheck = {
  code: 'ingress-not-served',
  *find({ caller: ingress, inventory, causes }) {
    if (ingress.is !== 'ingress') return;
    const problem = classFault(ingress, inventory);
    const cause = causes.whyNotServed(ingress);
    const title = fullTitleOf(ingress);
    if (problem) {
      yield {
        ...problem,
        message: `${problem.message}${cause ? ` The last Warning Event says: ${cause}.` : ''}`,
      };
    } else if (cause) {
      yield {
        severity: 'warning',
        message: `The last Warning Event of ${title}${ingress.hasAddress ? '' : ', which has no address,'} says: ${cause}.`,
        fix: 'Fix the cause that is quoted. Its controller retries by itself.',
      };
    } else if (ingress.uid && !ingress.hasAddress) {
      yield {
        severity: 'note',
        message: `${title} has no address.`,
        fix: 'Nothing, if its controller publishes none. Otherwise check that the controller of its class is running.',
      };
    }
  },
};

function classFault(ingress: Ingress, inventory: Inventory): Problem | undefined {
  const { className, annotatedClass, hasAddress } = ingress;
  const classes = inventory.stores.ingressClasses.list().map(({ name }) => name);
  // Files without any IngressClass say nothing about the classes that a cluster has.
  if (classes.length === 0 && !inventory.holdsAll('ingressclasses')) return undefined;
  if (annotatedClass || classOf(ingress, inventory) || (!className && hasAddress)) return undefined;
  const fault = className
    ? `has the class "${className}", which ${inventory.holdsAll('ingressclasses') ? 'does not exist' : 'is not in the input'}`
    : 'has no class and no address, and no IngressClass is the default';
  return {
    severity: 'warning',
    message: `${fullTitleOf(ingress)} ${fault}. The classes are: ${some(classes.sort(), 8) || 'none'}.`,
    fix:
      classes.length > 0
        ? 'Set spec.ingressClassName to one of them.'
        : 'Install an ingress controller, and set spec.ingressClassName to its class.',
  };
}
