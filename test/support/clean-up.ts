import { cleanUpOnSignals } from '../../hack/lab/process.ts';

// Vitest ends a worker with a signal. Servers that a failed set-up has left running must end with it.
cleanUpOnSignals();
