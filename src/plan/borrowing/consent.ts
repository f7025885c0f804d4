// A Service lends its backends to its own namespace, and to those that its `share-with` lists.
import { Annotation } from '../../model/keys.ts';
import type { Service } from '../../model/objects.ts';
import { isDnsLabel } from '../../model/selector-parser.ts';
import { unexpected } from '../phases.ts';
import { EVERY_NAMESPACE } from '../settings.ts';
import { problemOf, type Warning } from '../warning.ts';

export function lendsTo(lender: Service | undefined, namespace: string): lender is Service {
  if (!lender) return false;
  const admits = (entry: string): boolean => entry === namespace || entry === EVERY_NAMESPACE;
  return lender.namespace === namespace || entriesOf(lender).some(admits);
}

/** The other entries still count beside a bad one, so that a typo takes no backend from their namespaces. */
export function consentWarnings(service: Service): Warning[] {
  const unusable = service.unusable.get(Annotation.shareWith);
  const bad = entriesOf(service).find((entry) => entry !== EVERY_NAMESPACE && !isDnsLabel(entry));
  const problem = unusable
    ? problemOf(unusable)
    : bad && unexpected('namespaces, separated by commas, or "*",', bad).message;
  return problem ? [{ reason: 'InvalidAnnotation', message: `${Annotation.shareWith}: ${problem}.` }] : [];
}

function entriesOf({ annotations }: Service): string[] {
  return (
    annotations
      .get(Annotation.shareWith)
      ?.split(',')
      .flatMap((entry) => entry.trim() || []) ?? []
  );
}
