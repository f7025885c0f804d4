// Inputs for `explain`, each with a finding that it must give, or with none at all.
import { CALLER_CASES } from './callers.ts';
import { POD_CASES } from './pods.ts';
import { PUBLISHED_CASES } from './published.ts';
import { ROUTING_CASES } from './routing.ts';
import { SELECTOR_CASES } from './selectors.ts';

export const CASES = [...POD_CASES, ...SELECTOR_CASES, ...PUBLISHED_CASES, ...CALLER_CASES, ...ROUTING_CASES];
