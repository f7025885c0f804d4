import { keyOf, type Named } from '../../model/objects.ts';
import { isDnsLabel } from '../../model/selector-parser.ts';
import { unexpected } from '../phases.ts';

/** Reads `NAME` or `NAMESPACE/NAME`. `home` is the namespace of the Service that has the annotation. */
export function parseLender(text: string, home: string): Named {
  const [, namespace = home, name = ''] = /^(?:([^/]*)\/)?([^/]*)$/.exec(text.trim()) ?? [];
  if (isDnsLabel(namespace) && isDnsLabel(name)) return { namespace, name };
  throw unexpected("a Service's NAME or NAMESPACE/NAME, with no port or domain,", text.trim());
}

export function formatLender(lender: Named, home: string): string {
  return lender.namespace === home ? lender.name : keyOf(lender);
}
