import { cpus } from 'node:os';
import { succeed } from '../lab/process.ts';
import { kubernetesVersion, program } from '../programs.ts';

export const round = (value: number) => (value >= 100 ? value.toFixed(0) : value.toPrecision(3));

export function printTable(headings: string[], rows: string[][]) {
  const lines = [headings, headings.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`);
  console.log(`${lines.join('\n')}\n`);
}

export async function printMachine() {
  const [etcd] = /\d\S+/.exec(await succeed(await program('etcd'), ['--version']))!;
  console.log(
    `${cpus().length} cores of ${cpus()[0].model}, Node ${process.version}, Kubernetes ${kubernetesVersion()}, etcd ${etcd}\n`,
  );
}
