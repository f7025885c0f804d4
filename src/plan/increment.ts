// An increment plans a change to a few pods of a large Service, and looks at no more than their objects hold.
// It continues a whole plan whose writes are done, and only while nothing but those pods has changed since.
import type { Named, Published } from '../model/objects.ts';
import { addressesOf, identityOf } from '../model/published.ts';
import { assess, type Assessment, type ManagedAssessment } from './assess.ts';
import { wantsAutoHints } from './slices/hints.ts';
import { PodSelection } from './sources/pods.ts';
import type { Settings, World } from './world.ts';

export interface Increment {
  readonly id: Named;
  readonly world: World;
  readonly settings: Settings;
  /** The names of the pods that have come, gone or changed. */
  readonly changed: ReadonlySet<string>;
}

/** No pod's verdict or hints depend on another's, and there is nothing to report. */
export function isPodByPod(assessment: Assessment): assessment is ManagedAssessment {
  if (assessment.action !== 'manage') return false;
  const { service, routing, warnings, readsPublished } = assessment;
  return (
    warnings.length === 0 &&
    !readsPublished &&
    !service.deleting &&
    service.families.length > 0 &&
    !wantsAutoHints(service) &&
    routing.selections.every((selection) => selection instanceof PodSelection) &&
    routing.effects.every((effect) => !effect.enlist && !effect.choose)
  );
}

/** Of the changed pods and these others. Undefined if a whole plan is needed after all. */
export function assessWith(
  { id, world, settings, changed }: Increment,
  others: Iterable<string> = [],
): ManagedAssessment | undefined {
  const assessment = assess(id, world, settings, new Set([...changed, ...others]));
  return isPodByPod(assessment) ? assessment : undefined;
}

// Projections never change, so an object is read once for each time that it is written.
const members = new WeakMap<Published, ReadonlySet<string>>();

export function membersOf(object: Published): ReadonlySet<string> {
  let names = members.get(object);
  if (!names) members.set(object, (names = new Set(addressesOf(object).map(identityOf))));
  return names;
}

export function listsAny(object: Published, names: ReadonlySet<string>): boolean {
  const listed = membersOf(object);
  for (const name of names) if (listed.has(name)) return true;
  return false;
}
