import type { Rule } from '../phases.ts';
import { active } from './active.ts';
import { failOpen } from './fail-open.ts';
import { fallback } from './fallback.ts';
import { network } from './network.ts';
import { podProbe } from './pod-probe.ts';
import { probe } from './probe.ts';
import { probeOptions } from './probe-options.ts';
import { readyContainers } from './ready-containers.ts';
import { standbysOf } from './standbys-of.ts';

/** Within one phase, the rules run in this order. */
export const RULES: readonly Rule[] = [
  network,
  readyContainers,
  standbysOf,
  probe,
  podProbe,
  probeOptions,
  active,
  failOpen,
  fallback,
];
