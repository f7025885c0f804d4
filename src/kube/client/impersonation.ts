import type { OutgoingHttpHeaders } from 'node:http';
import { UserError } from '../../runtime/errors.ts';

export interface ImpersonationFlags {
  readonly as?: string | undefined;
  readonly asGroup?: readonly string[] | undefined;
  readonly asUid?: string | undefined;
}

/** Makes the headers from the `as` fields of a kubeconfig's user. Each flag replaces its field, as in kubectl. */
export function impersonationHeaders(
  user: Record<string, unknown>,
  flags: ImpersonationFlags,
): OutgoingHttpHeaders {
  const extras = Object.entries(user['as-user-extra'] ?? {}) as [string, unknown][];
  const fields: [string, unknown][] = [
    ['User', flags.as || user['as']],
    ['Uid', flags.asUid || user['as-uid']],
    ['Group', flags.asGroup ?? user['as-groups']],
    ...extras.map(([key, values]): [string, unknown] => [`Extra-${escapeKey(key)}`, values]),
  ];
  const headers: OutgoingHttpHeaders = {};
  for (const [name, value] of fields) {
    const values = [value].flat().filter((one) => one != null && one !== '');
    // Node sends a header's characters as single bytes, and the API server reads those as UTF-8.
    if (values.length > 0)
      headers[`Impersonate-${name}`] = values.map((one) => Buffer.from(String(one)).toString('latin1'));
  }
  if (Object.keys(headers).length > 0 && !headers['Impersonate-User'])
    throw new UserError('impersonating a group, UID or extra field needs a user too: pass --as');
  return headers;
}

/** Percent-encodes a key for a header's name, which cannot hold parentheses although a URL can. */
function escapeKey(key: string): string {
  return encodeURIComponent(key).replaceAll('(', '%28').replaceAll(')', '%29');
}
