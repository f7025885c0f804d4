import type { ProbeQuery } from '../../model/polling.ts';

/** What the file of each probe protocol exports. It rejects with the cause if the probe fails, and ends when the signal aborts. */
export type Probe = (query: ProbeQuery, signal: AbortSignal) => Promise<void>;
