import { active } from '../../plan/rules/active.ts';
import { pods } from '../../plan/sources/pods.ts';
import { type Check, warned } from '../check.ts';

export const invalidAnnotation: Check = {
  code: 'invalid-annotation',
  *find(subject) {
    const { annotations, selector } = subject.service;
    yield* warned(subject, 'InvalidAnnotation', 'error', 'Correct the annotation, or remove it.');
    yield* warned(subject, 'UnknownAnnotation', 'warning', 'Correct the key, or remove it.');
    const { assessment } = subject;
    if (assessment.action === 'manage' && assessment.annotated)
      return yield* warned(subject, 'AnnotationIgnored', 'warning', 'Remove it.');
    const fix = `Remove it, or use ${pods.key} in place of spec.selector.`;
    for (const problem of warned(subject, 'AnnotationIgnored', 'warning', fix)) {
      const effect = selector ? ' Every ready pod is getting traffic.' : '';
      yield annotations.has(active.key)
        ? { severity: 'error', message: problem.message + effect, fix }
        : problem;
    }
  },
};
