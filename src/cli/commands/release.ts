import { createInterface } from 'node:readline';
import type { Command } from 'commander';
import { serviceKeysOf } from '../../cluster/cluster.ts';
import { ENDPOINTS, SLICES } from '../../cluster/resources.ts';
import type { Resource } from '../../kube/resource.ts';
import { Label, Manager } from '../../model/keys.ts';
import { byName, fromKey, type Published } from '../../model/objects.ts';
import { addressesOf, toWire, withoutAddresses } from '../../model/published.ts';
import { mustBeEmptied } from '../../plan/write.ts';
import { UserError } from '../../runtime/errors.ts';
import { plural } from '../../runtime/text.ts';
import {
  addConnectionFlags,
  addNamespaceFlags,
  connect,
  type ConnectionFlags,
  type NamespaceFlags,
  serviceName,
} from '../connect.ts';
import { type Format, outputOption } from '../flags.ts';
import { remarkOnMissingNamespace, suggestion } from '../missing.ts';
import { print, printData, remark, table } from '../output.ts';

interface Flags extends ConnectionFlags, NamespaceFlags {
  readonly yes?: boolean;
  readonly output: Format;
}

export function define(command: Command): void {
  command
    .description(`delete the objects labelled ${Manager.ours}, once the controller has been removed`)
    .argument('[service...]', 'NAME or svc/NAME; default: all')
    .option('-y, --yes', 'do not ask')
    .addOption(outputOption());
  addConnectionFlags(addNamespaceFlags(command, "the context's")).action(release);
}

async function release(args: string[], flags: Flags): Promise<void> {
  const names = args.map(serviceName);
  const { connection, namespace } = connect(flags);
  const { api } = connection;
  const objects: Published[] = [];
  const known: string[] = [];
  const collect = (object: Published): void => {
    const services = serviceKeysOf(object).map((key) => fromKey(key).name);
    known.push(...services);
    if (names.length === 0 || services.some((name) => names.includes(name))) objects.push(object);
  };
  await api.list(SLICES, { namespace, labelSelector: `${Label.sliceManager}=${Manager.ours}` }, collect);
  await api.list(
    ENDPOINTS,
    { namespace, labelSelector: `${Label.endpointsManager}=${Manager.ours}` },
    collect,
  );

  const listed = objects.sort(byName).map((object) => {
    return {
      kind: object.kind,
      namespace: object.namespace,
      name: object.name,
      addresses: addressesOf(object).length,
    };
  });
  if (flags.output !== 'table') printData({ objects: listed }, flags.output);
  if (objects.length === 0) {
    if (names.length > 0) process.exitCode = 1;
    if (await remarkOnMissingNamespace(api, namespace)) return;
    const place = namespace ? `namespace ${namespace}; -A looks in all` : 'any namespace';
    return remark(`Nothing to release in ${place}.${names.map((name) => suggestion(name, known)).join('')}`);
  }
  const rows = listed.map((row) => Object.values(row).map(String));
  if (flags.output === 'table') print(table(['KIND', 'NAMESPACE', 'NAME', 'ADDRESSES'], rows));
  if (
    !flags.yes &&
    !(await agrees(`Delete ${plural(objects.length, 'object')}? Traffic to their Services stops. [y/N] `))
  ) {
    process.exitCode = 1;
    return remark('Nothing was deleted.');
  }
  for (const object of objects) {
    const resource: Resource<Published> = object.kind === 'Endpoints' ? ENDPOINTS : SLICES;
    const latest = mustBeEmptied(object)
      ? await api.update(resource, toWire(withoutAddresses(object)))
      : object;
    await api.delete(resource, latest);
  }
  remark(`Deleted ${plural(objects.length, 'object')}.`);
}

async function agrees(question: string): Promise<boolean> {
  process.stderr.write(question);
  const lines = createInterface({ input: process.stdin });
  for await (const line of lines) {
    lines.close();
    return /^y(?:es)?$/i.test(line.trim());
  }
  process.stderr.write('\n');
  throw new UserError('nothing was deleted, as no answer came; pass --yes to go on without one');
}
