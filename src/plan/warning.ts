import type { Named, Unusable } from '../model/objects.ts';

export const WARNING_REASONS = [
  'InvalidAnnotation',
  'UnknownAnnotation',
  'AnnotationIgnored',
  'ForeignEndpoints',
  'UnpublishableAddress',
  'LeaseUnreadable',
  'NameUnresolved',
  'NoActivePod',
  'FailingOpen',
  'SeveralPrimaries',
  'BackendsUnreachable',
] as const;

/** The reason and message of a Warning Event for the Service's author. */
export interface Warning {
  readonly reason: (typeof WARNING_REASONS)[number];
  readonly message: string;
  /** The warning says that this Service was not found. Manifests may leave it out although the cluster has it. */
  readonly missingLender?: Named | undefined;
}

export function invalidAnnotationWarning(key: string, problem: string): Warning {
  return {
    reason: 'InvalidAnnotation',
    message: `${key}: ${problem}. Nothing is added until this is fixed.`,
  };
}

export function problemOf(unusable: Unusable): string {
  if ('misspeltAs' in unusable) return `the key is misspelt as ${unusable.misspeltAs}`;
  const { length, limit, isShared } = unusable;
  return `${isShared ? "the Service's annotations together have" : 'it has'} ${length} characters; the limit is ${limit}`;
}
