import { Label } from '../../model/keys.ts';
import { addressesOf } from '../../model/published.ts';
import { managerOf } from '../../plan/metadata.ts';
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
    const { assessment, publication } = subject;
    const isManaged = assessment.action === 'manage';
    const suspects = publication.objects.filter(
      (object) =>
        object.kind === 'EndpointSlice' && !object.deleting && (!isManaged || managerOf(object) === 'other'),
    );
    for (const { object, stale, isAbandoned, deletion } of examineObjects(subject, suspects)) {
      const ips = addressesOf(object).map(({ ip }) => ip);
      // A slice with stale addresses is skipped, because stale-endpoint reports it.
      if (ips.length === 0 || stale.length > 0 || (!isManaged && !isAbandoned)) continue;
      const manager = object.labels.get(Label.sliceManager) ?? 'no stated manager';
      yield {
        severity: 'warning',
        message: isManaged
          ? `EndpointSlice ${object.name}, by ${manager}, adds ${some(ips)} to this Service.`
          : `EndpointSlice ${object.name}, by ${manager}, is left from a selector that was removed. It routes, but nothing updates it.`,
        fix: `Unless that is meant: ${deletion}`,
      };
    }
  },
};
