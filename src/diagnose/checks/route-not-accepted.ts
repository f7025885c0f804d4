import { attachments } from '../../inventory/front-door/attachment.ts';
import type { Inventory } from '../../inventory/inventory.ts';
import type { Condition, Gateway, Listener } from '../../inventory/model/gateway.ts';
import type { Parent, Route } from '../../inventory/model/route.ts';
import { suggestion } from '../../inventory/spelling.ts';
import type { CallerCheck } from '../check.ts';
import { fullTitleOf, type Problem, some } from '../finding.ts';

const ASK_THE_OWNER = "Fix the cause that is quoted, or have the Gateway's owner fix it.";

export const routeNotAccepted: CallerCheck = {
  code: 'route-not-accepted',
  *find({ caller: route, inventory }) {
    if (route.is !== 'route') return;
    if (route.parents.length === 0 && !route.hasImplicitParent) {
      yield {
        severity: route.uid ? 'error' : 'note',
        message: `${fullTitleOf(route)} has no parentRefs, so no Gateway serves it.`,
        fix: 'Name a Gateway in spec.parentRefs, unless another route delegates to this one.',
      };
    }
    for (const parent of route.parents) {
      const problem = parent.isGateway ? faultOf(route, parent, inventory) : undefined;
      const said = quoted(parent.conditions, ['Accepted', 'ResolvedRefs']);
      if (!said) {
        if (problem) yield problem;
      } else if (problem?.severity === 'error') {
        yield { ...problem, message: `${problem.message} The route's status says: ${said}.` };
      } else {
        yield {
          severity: statusSeverity(route, inventory),
          message: `The status of ${fullTitleOf(route)} says for ${fullTitleOf(parent)}: ${said}.`,
          fix: "Fix the cause that is quoted. The Gateway's controller then looks again by itself.",
        };
      }
    }
  },
};

/** A status describes the cluster before an apply, which may be the very repair. */
function statusSeverity(route: Route, inventory: Inventory): Problem['severity'] {
  return inventory.previews(route) ? 'warning' : 'error';
}

/** The conditions of these types that have the status, in words. '' if there is none. */
function quoted(conditions: readonly Condition[], types: readonly string[], status = 'False'): string {
  const found = conditions.filter((one) => types.includes(one.type) && one.status === status);
  return some(
    found.map(({ text }) => text),
    3,
    '; ',
  );
}

function faultOf(route: Route, parent: Parent, inventory: Inventory): Problem | undefined {
  const gateway = inventory.stores.gateways.get(parent);
  if (!gateway) return missingGateway(route, parent, inventory);
  const refused = `${fullTitleOf(parent)} does not take ${fullTitleOf(route)}`;
  const named = attachments(route, parent, gateway, inventory);
  if (named.length === 0) {
    const wanted = [
      parent.sectionName && `named "${parent.sectionName}"`,
      parent.port && `on port ${parent.port}`,
    ];
    const present = some(
      gateway.listeners.map(({ name, port }) => `${name} (${port})`),
      8,
    );
    return {
      severity: 'error',
      message: `${refused}: ${['it has no listener', ...wanted].filter(Boolean).join(' ')}. It has: ${present || 'none'}.`,
      fix: "Correct the sectionName or port in the route's parentRefs.",
    };
  }
  const taking = named.flatMap(({ listener, refusal }) => (refusal ? [] : listener));
  if (taking.length > 0)
    return gatewayFault(route, parent, gateway, taking, statusSeverity(route, inventory));
  return {
    severity: 'error',
    message: `${refused}: ${some(
      named.map(({ listener, refusal }) => `listener ${listener.name} ${refusal}`),
      3,
      '; ',
    )}.`,
    fix: some(
      named.flatMap(({ remedy }) => remedy ?? []),
      3,
      ' Or: ',
    ),
  };
}

function missingGateway(route: Route, parent: Parent, inventory: Inventory): Problem | undefined {
  if (inventory.gaps.hides('gateways', parent.namespace)) return undefined;
  const isCertain = inventory.holdsAll('gateways', parent.namespace);
  const { gateways } = inventory.stores;
  const namesake = gateways.list().find(({ name }) => name === parent.name);
  const hint = namesake
    ? ` There is one in namespace ${namesake.namespace}.`
    : suggestion(parent.name, [...gateways.inNamespace(parent.namespace).keys()]);
  return {
    severity: isCertain ? 'error' : 'note',
    message: `${fullTitleOf(route)} names ${fullTitleOf(parent)}, which ${isCertain ? 'does not exist' : 'is not in the input'}.${hint}`,
    fix: `${isCertain ? 'Correct' : 'Nothing, if the cluster has it. Otherwise correct'} the name and namespace in parentRefs, or create the Gateway.`,
  };
}

/** What the statuses say about a Gateway whose spec admits the route. */
function gatewayFault(
  route: Route,
  parent: Parent,
  gateway: Gateway,
  listeners: readonly Listener[],
  severity: Problem['severity'],
): Problem | undefined {
  const title = `${fullTitleOf(parent)}, which ${fullTitleOf(route)} needs,`;
  const faults = listeners.flatMap(({ name, conditions }) => {
    const said = quoted(conditions, ['Accepted', 'Programmed']) || quoted(conditions, ['Conflicted'], 'True');
    const cause = quoted(conditions, ['ResolvedRefs']);
    return said ? `for listener ${name}, ${said}${cause && `; ${cause}`}` : [];
  });
  const refusal = quoted(gateway.conditions, ['Accepted']);
  // A Gateway that only lacks an address is not Programmed, and may still be reached through its node ports.
  const doubt =
    quoted(gateway.conditions, ['Programmed']) || quoted(gateway.conditions, ['Accepted'], 'Unknown');
  const said = some([refusal || doubt, ...faults].filter(Boolean), 3, '; ');
  if (said) {
    const isClosed = refusal !== '' || faults.length === listeners.length;
    return {
      severity: isClosed ? severity : 'warning',
      message: `The status of ${title} says: ${said}.`,
      fix: ASK_THE_OWNER,
    };
  }
  if (!route.uid || parent.conditions.length > 0) return undefined;
  return {
    severity: 'note',
    message: `No controller has reported on the present spec of ${fullTitleOf(route)} for ${fullTitleOf(parent)}.`,
    fix: "Wait, if the route has just changed. Otherwise check that the controller of the Gateway's class is running.",
  };
}
