import { setFlagsFromString } from 'node:v8';

/**
 * V8 sizes its heap for throughput, and a controller mostly waits. These flags are read at each collection,
 * so unlike --max-semi-space-size they work when set from inside, and users need pass none.
 */
export function keepHeapSmall(): void {
  // The young generation stays as small as it is now, which is too small for helper threads to pay.
  setFlagsFromString('--semi-space-growth-factor=1');
  setFlagsFromString('--no-parallel-scavenge');
  // The default lets the old generation grow to four times what is live.
  setFlagsFromString('--heap-growing-percent=30');
}
