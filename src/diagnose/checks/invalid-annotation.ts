import { serviceReference } from '../../inventory/model/references.ts';
import { RoutingKey } from '../../model/keys.ts';
import { silencedKeysOf } from '../../plan/routing.ts';
import { type Check, type Subject, warned } from '../check.ts';

export const invalidAnnotation: Check = {
  code: 'invalid-annotation',
  *find(subject) {
    const { service, assessment } = subject;
    yield* warned(subject, 'InvalidAnnotation', 'error', 'Correct the annotation, or remove it.');
    yield* warned(subject, 'UnknownAnnotation', 'warning', 'Correct the key, or remove it.');
    const [silenced] = service.type === 'ExternalName' ? [] : silencedKeysOf(service);
    const hasSource = assessment.action === 'manage';
    const hasRule = !hasSource && service.annotations.has(RoutingKey.active);
    const otherwise = hasSource ? 'Remove it.' : `Remove it, or add a source such as ${RoutingKey.selector}.`;
    for (const problem of warned(subject, 'AnnotationIgnored', hasRule ? 'error' : 'warning', otherwise)) {
      if (!silenced || !problem.message.startsWith(silenced)) yield problem;
      else if (!service.annotations.has(RoutingKey.active)) yield { ...problem, fix: recipeFor(subject) };
      else
        yield {
          severity: 'error',
          message: `${problem.message} Every ready pod is getting traffic.`,
          fix: recipeFor(subject),
        };
    }
  },
};

/** How to get `spec.selector` out of a rule's way. docs/guides/opt-in.md has the recipes. */
function recipeFor({ service, inventory, live }: Subject): string {
  const origin = inventory.originOf(serviceReference(service));
  if (!origin || service.annotations.has(RoutingKey.selector))
    return `Remove it, or use ${RoutingKey.selector} in place of spec.selector.`;
  const second = `put the rule on a second Service that has no selector and ${RoutingKey.services}: ${service.name}`;
  const recipe = live.some(({ pod }) => pod.subdomain === service.name)
    ? `${second}, because this one gives the pods their DNS names`
    : origin.template
      ? `${second}, because a chart's values cannot remove a selector`
      : `move spec.selector into ${RoutingKey.selector}, by a Kustomize patch if the file is not yours`;
  return `Nothing, if the cluster has endpointer's mutating admission policy, which moves the selector. Otherwise ${recipe}.`;
}
