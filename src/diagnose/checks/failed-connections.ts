import type { Check } from '../check.ts';
import { problemsIn } from '../path/step.ts';

/** The findings of `--connect`. A fault of a backend also fails the steps before it, so it is printed first. */
export const FAILED_CONNECTIONS: readonly Check[] = [
  'not-listening',
  'listens-on-loopback',
  'pod-unreachable',
  'cluster-ip-unreachable',
  'name-not-resolved',
].map((code) => ({ code, find: ({ steps }) => problemsIn(steps, code, 'error') }));
