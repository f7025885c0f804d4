import type { Rule } from '../annotation.ts';
import { active } from './active.ts';
import { network } from './network.ts';
import { readyContainers } from './ready-containers.ts';

/** In the order in which they apply. */
export const RULES: readonly Rule[] = [network, readyContainers, active];
