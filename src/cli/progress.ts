// A status line on a terminal. It appears once the work has taken a noticeable time, and any other output clears it.
import { printable } from '../runtime/text.ts';

let nextAt = performance.now() + 500;
let isShown = false;

export function showProgress(text: () => string): void {
  if (performance.now() < nextAt) return;
  nextAt = performance.now() + 100;
  isShown = true;
  process.stderr.write(`\r\u001b[K${printable(text())}`);
}

export function clearProgress(): void {
  if (isShown) process.stderr.write('\r\u001b[K');
  isShown = false;
}
