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
}

export function invalidAnnotationWarning(key: string, problem: string): Warning {
  return {
    reason: 'InvalidAnnotation',
    message: `${key}: ${problem}. Nothing is added until this is fixed.`,
  };
}
