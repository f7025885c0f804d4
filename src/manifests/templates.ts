// Whether applying a pod template would replace the pods.
import { podDetail } from '../inventory/model/details.ts';
import { isMapping } from '../inventory/model/mapping.ts';
import type { WireTemplate } from '../inventory/model/wire-details.ts';
import { milliOf, sameLabels } from '../model/fields.ts';

/** `live` may have more fields, as the server fills in defaults. A removed field counts only if it affects endpoints. */
export function isSameTemplate(applied: WireTemplate | undefined, live: WireTemplate | undefined): boolean {
  if (!applied || !live) return !applied;
  const [after, before] = [podDetail(applied), podDetail(live)];
  const routing = ({ ports, hostname, subdomain, probedPorts, references }: typeof after): string =>
    JSON.stringify([ports, hostname, subdomain, probedPorts, references]);
  return (
    sameLabels(after.labels, before.labels) &&
    routing(after) === routing(before) &&
    isHeldBy(applied, live, false)
  );
}

function isHeldBy(stated: unknown, live: unknown, isQuantity: boolean): boolean {
  if (Array.isArray(stated)) {
    const items: unknown[] = Array.isArray(live) ? live : [];
    return (
      stated.length === items.length &&
      stated.every((item, index) => isHeldBy(item, items[index], isQuantity))
    );
  }
  if (isMapping(stated)) {
    const fields = isMapping(live) ? live : {};
    return Object.entries(stated).every(([key, value]) =>
      isHeldBy(value, fields[key], isQuantity || ['resources', 'sizeLimit', 'divisor'].includes(key)),
    );
  }
  // The server leaves out zero values, or puts a default in their place.
  if (stated == null || stated === '' || stated === live || (!stated && live == null)) return true;
  const amount = isQuantity ? milliOf(stated as string | number) : 0;
  return amount > 0 && typeof live === 'string' && amount === milliOf(live);
}
