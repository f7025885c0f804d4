import type { DesiredPrinter } from '../controller/dry-run.ts';
import { asList, desiredTable } from './desired-view.ts';
import type { Format } from './flags.ts';
import { print, printData } from './output.ts';

export function dryRunPrinter(format: Format): DesiredPrinter {
  return (service, objects) =>
    format === 'table'
      ? print(desiredTable(service, objects))
      : printData({ ...asList(objects), service }, format, true);
}
