import type { Source } from '../phases.ts';
import { addresses } from './addresses.ts';
import { nodes } from './nodes.ts';
import { movedSelector, pods } from './pods.ts';
import { services } from './services.ts';

/** A Service opts in with any of these annotations. With several, it gets the backends of all of them. */
export const SOURCES: readonly Source[] = [pods, movedSelector, nodes, addresses, services];
