import { pods } from '../../plan/sources/pods.ts';
import { type Check, warned } from '../check.ts';

export const invalidAnnotation: Check = {
  code: 'invalid-annotation',
  find: (subject) => [
    ...warned(subject, 'InvalidAnnotation', 'error', 'Correct the value, or remove the annotation.'),
    ...warned(subject, 'UnknownAnnotation', 'warning', 'Correct the key, or remove it.'),
    ...warned(
      subject,
      'AnnotationIgnored',
      'warning',
      `Remove it, or use ${pods.key} in place of spec.selector.`,
    ),
  ],
};
