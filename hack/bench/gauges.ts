import { readFileSync } from 'node:fs';
import { eventually, type Process, sleep } from '../lab/process.ts';

export const quantile = (values: number[], q: number) => {
  const sorted = values.toSorted((a, b) => a - b);
  const at = (sorted.length - 1) * q;
  return (sorted[Math.floor(at)] + sorted[Math.ceil(at)]) / 2;
};

/** User and system time of all threads. Linux counts it in ticks of 10 ms. */
export function cpuMsOf(pid: number) {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ');
  return (Number(fields[11]) + Number(fields[12])) * 10;
}

/** In MiB. */
export const peakRssOf = (pid: number) =>
  Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))![1]) / 1024;

/** Returns what tells the share of CPU time that a hypervisor has withheld from this machine since this call. */
export function watchSteal() {
  const read = () => {
    const ticks = readFileSync('/proc/stat', 'utf8').split(/\s+/, 9).slice(1).map(Number);
    return { stolen: ticks[7], total: ticks.reduce((sum, count) => sum + count) };
  };
  const before = read();
  return () => {
    const { stolen, total } = read();
    return (stolen - before.stolen) / (total - before.total);
  };
}

export async function untilQuiet(...processes: Process[]) {
  const total = () => processes.reduce((sum, one) => sum + cpuMsOf(one.child.pid!), 0);
  await eventually(async () => {
    const before = total();
    await sleep(1000);
    return total() - before < 100;
  }, 600_000);
}
