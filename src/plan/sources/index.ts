import type { Source } from '../annotation.ts';
import { addresses } from './addresses.ts';
import { nodes } from './nodes.ts';
import { pods } from './pods.ts';

/** A Service opts in with any of these. Their backends add up. */
export const SOURCES: readonly Source[] = [pods, nodes, addresses];
