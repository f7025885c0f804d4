import type { Command } from 'commander';
import { serviceKeysOf } from '../../cluster/view/cluster.ts';
import { emptyAndDelete, ourObjects } from '../../controller/leaving/release.ts';
import { missingNamespace } from '../../inventory/names.ts';
import { suggestion } from '../../inventory/spelling.ts';
import { Manager } from '../../model/keys.ts';
import { fromKey, type Published } from '../../model/objects.ts';
import { addressesOf } from '../../model/published.ts';
import { plural } from '../../runtime/text.ts';
import {
  addConnectionFlags,
  addNamespaceFlags,
  connect,
  type ConnectionFlags,
  type NamespaceFlags,
  serviceName,
} from '../connect.ts';
import { agrees } from '../consent.ts';
import { type Format, outputOption } from '../flags.ts';
import { print, printData, remark, table } from '../output.ts';
import { remarkOnMissingNamespace } from '../remarks.ts';
import { restore } from '../restore.ts';

interface Flags extends ConnectionFlags, NamespaceFlags {
  readonly restore?: boolean;
  readonly yes?: boolean;
  readonly output: Format;
}

export function define(command: Command): void {
  command
    .description(
      `give Services back to stock, or delete the objects labelled ${Manager.ours} once the controller is gone`,
    )
    .argument('[service...]', 'NAME or svc/NAME; default: all')
    .option(
      '--restore',
      'give each Service a spec.selector, if one says the same as its annotations; no request is lost',
    )
    .option('-y, --yes', 'do not ask')
    .addOption(outputOption());
  addConnectionFlags(addNamespaceFlags(command, "the context's")).action(release);
}

async function release(args: string[], flags: Flags): Promise<void> {
  const names = args.map(serviceName);
  const { connection, namespace } = connect(flags);
  if (flags.restore) return restore(connection, { ...flags, namespace, names });
  const { api } = connection;
  const all = await ourObjects(api, namespace);
  const servicesOf = (object: Published): string[] => serviceKeysOf(object).map((key) => fromKey(key).name);
  const objects = all.filter(
    (object) => names.length === 0 || servicesOf(object).some((name) => names.includes(name)),
  );
  const listed = objects.map((object) => {
    const { kind, namespace, name } = object;
    return { kind, namespace, name, addresses: addressesOf(object).length };
  });
  if (flags.output !== 'table') printData({ objects: listed }, flags.output);
  if (objects.length === 0) {
    if (names.length > 0) process.exitCode = 1;
    const missing = await missingNamespace(api, namespace);
    if (missing) return remarkOnMissingNamespace(missing);
    const known = all.flatMap(servicesOf);
    const place = namespace ? `namespace ${namespace}; -A looks in all` : 'any namespace';
    return remark(`Nothing to release in ${place}.${names.map((name) => suggestion(name, known)).join('')}`);
  }
  const rows = listed.map((row) => Object.values(row).map(String));
  if (flags.output === 'table') print(table(['KIND', 'NAMESPACE', 'NAME', 'ADDRESSES'], rows));
  if (
    !flags.yes &&
    !(await agrees(
      `Delete ${plural(objects.length, 'object')}? Traffic to their Services stops.`,
      'nothing was deleted',
    ))
  ) {
    process.exitCode = 1;
    return remark('Nothing was deleted.');
  }
  for (const object of objects) await emptyAndDelete(api, object);
  remark(`Deleted ${plural(objects.length, 'object')}.`);
}
