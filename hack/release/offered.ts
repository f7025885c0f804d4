// What a built checkout offers to the scripts, dashboards and values files of its users, as one line a fact.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { load, loadAll } from 'js-yaml';
import type { Json } from '../lab/client.ts';
import type { Controller } from '../lab/endpointer.ts';
import { run, succeed } from '../lab/process.ts';
import { program } from '../programs.ts';

const binOf = (checkout: string) => join(checkout, 'dist/endpointer.mjs');
const distinct = (lines: string[]) => [...new Set(lines)].sort();

/** Every path in a value with its type, such as `services[].name: string`. */
function fieldsOf(value: Json, path = ''): string[] {
  if (Array.isArray(value)) return [`${path}: list`, ...value.flatMap((item) => fieldsOf(item, `${path}[]`))];
  if (typeof value !== 'object' || value === null) return [`${path}: ${typeof value}`];
  const fields = Object.entries(value).flatMap(([key, item]) => fieldsOf(item, `${path}.${key}`));
  return [`${path}: object`, ...fields];
}

/** Each command's flags with their defaults and choices, and the codes that `--ignore` takes. */
export async function offeredFlags(checkout: string) {
  const entries = async (section: string, ...command: string[]) => {
    const help = await succeed(process.execPath, [binOf(checkout), ...command, '--help']);
    const [body] = help.split(`\n${section}:\n`)[1].split('\n\n');
    return body.split(/^ {2}(?=\S)/m).flatMap((entry) => entry.replace(/\s+/g, ' ').trim() || []);
  };
  const lines = [];
  for (const [command] of (await entries('Commands')).map((entry) => entry.split(' '))) {
    if (command === 'help') continue;
    for (const entry of await entries('Options', command)) {
      const [flag] = /^(-\w, )?--[\w-]+( [<[])?/.exec(entry)!;
      const name = `${command} ${flag.replace(/ [<[]$/, ' VALUE')}`;
      const preset = /[( ]default: ([^ ]+?)(, preset.*)?\)$/.exec(entry)?.[1];
      const choices = /\(choices: ((?:"\w+",? ?)+)/.exec(entry)?.[1].match(/\w+/g) ?? [];
      lines.push(name, ...choices.map((choice) => `${name} may be ${choice}`));
      if (preset) lines.push(`${name} defaults to ${preset}`);
    }
  }
  const { stderr } = await run(process.execPath, [binOf(checkout), 'explain', '--ignore', '?']);
  const codes = stderr.split('one of ')[1].match(/[\w-]+/g)!;
  return distinct([...lines, ...codes.map((code) => `explain --ignore VALUE may be ${code}`)]);
}

/** The exit code and the JSON fields of each command, on a cluster that holds the scene. */
export async function offeredJson(checkout: string, kubeconfig: string, commands: string[]) {
  const lines = [];
  for (const command of commands) {
    const args = [binOf(checkout), ...command.split(' '), '-o', 'json', '--kubeconfig', kubeconfig];
    const { code, stdout } = await run(process.execPath, args, { input: 'n\n' });
    const fields = stdout ? fieldsOf(JSON.parse(stdout)) : [];
    lines.push(`${command} exits ${code}`, ...fields.map((field) => `${command} prints ${field}`));
  }
  return distinct(lines);
}

/** Names, types and label names. Node's own metrics depend on its version, and are left out. */
export async function offeredMetrics(controller: Controller) {
  const text = await (await controller.fetch('/metrics')).text();
  const types = [...text.matchAll(/^# TYPE (.*)/gm)].map(([, type]) => type);
  const series = [...text.matchAll(/^\w+\{.*\}/gm)].map(([one]) => one.replace(/=".*?"/g, ''));
  return distinct([...types, ...series].filter((line) => !/^(nodejs|process)_/.test(line)));
}

/** Each value with its type, and the objects and arguments that some settings render. */
export async function offeredChart(checkout: string) {
  const chart = join(checkout, 'charts/endpointer');
  const lines = fieldsOf(load(readFileSync(join(chart, 'values.yaml'), 'utf8')));
  for (const values of [
    'replicaCount=2',
    'scope=all,stockControllersAreOff=true,apiServer.host=10.0.0.1,maintain={endpointslices}',
    'scope=all,dryRun=true,logLevel=debug,port=9000,extraArgs={--workers=4}',
    'namespaces={a,b},watchNodes=false,readLeases=true,allowNetworks={a/b=10.0.0.0/8}',
    'allowNodes={a},allowAddresses={a=10.9.0.0/24},flowSchemas=true,serviceAccount.name=mine',
    'monitoring.serviceMonitor=true,monitoring.prometheusRule=true,monitoring.dashboard=true',
  ]) {
    const rendered = await succeed(await program('helm'), ['template', 'one', chart, `--set=${values}`]);
    for (const { kind, metadata, spec } of loadAll(rendered).filter(Boolean) as Json[]) {
      const args = kind === 'Deployment' ? spec.template.spec.containers[0].args : [];
      lines.push(`${values} renders ${kind} ${metadata.name}`);
      lines.push(...args.map((arg: string) => `${values} passes ${arg}`));
    }
  }
  return distinct(lines);
}
