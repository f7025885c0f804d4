import { PerformanceObserver } from 'node:perf_hooks';
import { getHeapSpaceStatistics, setFlagsFromString } from 'node:v8';

/** Room for the scratch objects of one sync of a huge Service. With less, they reach the old generation. */
const YOUNG_GENERATION_BYTES = 3.5 * 2 ** 20;

/**
 * V8 sizes its heap for throughput, and a controller mostly waits. These flags are read at each collection,
 * so unlike --max-semi-space-size they work when set from inside, and users need pass none.
 */
export function keepHeapSmall(): void {
  // The young generation is too small for helper threads to pay.
  setFlagsFromString('--no-parallel-scavenge');
  // The default lets the old generation grow to four times what is live.
  setFlagsFromString('--heap-growing-percent=30');

  let mayGrow = true;
  new PerformanceObserver(() => {
    if (mayGrow === youngGenerationBytes() < YOUNG_GENERATION_BYTES) return;
    mayGrow = !mayGrow;
    setFlagsFromString(`--semi-space-growth-factor=${mayGrow ? 2 : 1}`);
  }).observe({ type: 'gc' });
}

function youngGenerationBytes(): number {
  const space = getHeapSpaceStatistics().find(({ space_name: name }) => name === 'new_space');
  return space ? space.space_used_size + space.space_available_size : Infinity;
}
