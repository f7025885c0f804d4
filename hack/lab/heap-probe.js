// Preloaded into a controller by the soak test. On SIGUSR2 it collects garbage, and prints what is left.
process.on('SIGUSR2', () => {
  globalThis.gc();
  const count = (type) => process.getActiveResourcesInfo().filter((name) => name === type).length;
  const heapMiB = Number((process.memoryUsage().heapUsed / 2 ** 20).toFixed(1));
  // Idle kept-alive sockets are not active resources, but the diagnostic report lists them.
  const sockets = process.report.getReport().libuv.filter(({ type }) => type === 'tcp').length;
  process.stdout.write(`${JSON.stringify({ heapMiB, timers: count('Timeout'), sockets })}\n`);
});
process.report.excludeNetwork = true;
