import { PerformanceObserver } from 'node:perf_hooks';
import { getHeapSpaceStatistics, setFlagsFromString } from 'node:v8';

/** It stops growing once past this, at 2 MiB. Twice that costs 6 MiB of RSS, and saves at most 7% of CPU. */
const YOUNG_GENERATION_BYTES = 1.5 * 2 ** 20;

/**
 * V8 sizes its heap for throughput, and a controller mostly waits. These flags are read at each collection,
 * so unlike --max-semi-space-size they work when set from inside, and users need pass none. Call it
 * before loading much: the young generation never shrinks back.
 */
export function keepHeapSmall(): void {
  // The young generation is too small for helper threads to pay.
  setFlagsFromString('--no-parallel-scavenge');
  // The default lets the old generation grow to four times what is live.
  setFlagsFromString('--heap-growing-percent=30');

  let mayGrow = true;
  const limitYoungGeneration = (): void => {
    if (mayGrow === youngGenerationBytes() < YOUNG_GENERATION_BYTES) return;
    mayGrow = !mayGrow;
    setFlagsFromString(`--semi-space-growth-factor=${mayGrow ? 2 : 1}`);
  };
  limitYoungGeneration();
  new PerformanceObserver(limitYoungGeneration).observe({ type: 'gc' });
}

function youngGenerationBytes(): number {
  const space = getHeapSpaceStatistics().find(({ space_name: name }) => name === 'new_space');
  return space ? space.space_used_size + space.space_available_size : Infinity;
}
