import { Label } from '../../model/keys.ts';
import { managerOf } from '../../plan/ownership.ts';
import { type Check, warned } from '../check.ts';
import { some } from '../finding.ts';
import { examineObjects } from '../stale-objects.ts';

export const foreignSlice: Check = {
  code: 'foreign-slice',
  *find(subject) {
    yield* warned(
      subject,
      'ForeignEndpoints',
      'warning',
      'Keep one of the two: the Endpoints or the annotation.',
    );
    for (const { object, stale, isAbandoned, deletion } of examineObjects(subject)) {
      // A slice with stale addresses has a finding already.
      if (
        object.kind !== 'EndpointSlice' ||
        object.deleting ||
        object.endpoints.length === 0 ||
        stale.length > 0
      )
        continue;
      const manager = object.labels.get(Label.sliceManager) ?? 'no stated manager';
      const isForeign = subject.assessment.action === 'manage' && managerOf(object) === 'other';
      if (!isForeign && !isAbandoned) continue;
      yield {
        severity: 'warning',
        message: isForeign
          ? `EndpointSlice ${object.name}, by ${manager}, adds ${some(object.endpoints.map(({ ip }) => ip))} to this Service.`
          : `EndpointSlice ${object.name}, by ${manager}, is left from a selector that was removed. It routes, but nothing updates it.`,
        fix: `Unless that is meant: ${deletion}`,
      };
    }
  },
};
