// Preloaded into a controller by the soak test. On SIGUSR2 it collects garbage, and prints what is left.
import { getHeapCodeStatistics } from 'node:v8';

const inMiB = (bytes) => Number((bytes / 2 ** 20).toFixed(1));

process.on('SIGUSR2', () => {
  globalThis.gc();
  const count = (type) => process.getActiveResourcesInfo().filter((name) => name === type).length;
  // V8 goes on compiling rarely used functions for many minutes, which is no leak. So code is counted apart from data.
  const statistics = getHeapCodeStatistics();
  const code = statistics.code_and_metadata_size + statistics.bytecode_and_metadata_size;
  const [dataMiB, codeMiB] = [inMiB(process.memoryUsage().heapUsed - code), inMiB(code)];
  // Idle kept-alive sockets are not active resources, but the diagnostic report lists them.
  const sockets = process.report.getReport().libuv.filter(({ type }) => type === 'tcp').length;
  process.stdout.write(`${JSON.stringify({ dataMiB, codeMiB, timers: count('Timeout'), sockets })}\n`);
});
process.report.excludeNetwork = true;
