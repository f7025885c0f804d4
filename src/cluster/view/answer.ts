import type { Named } from '../../model/objects.ts';

/** The latest answer to one query of one Service. */
export interface Answer<T> extends Named {
  readonly service: Named;
  readonly value: T;
}

export function answerId({ namespace, name }: Named, queryId: string): Named {
  return { namespace, name: `${name} ${queryId}` };
}
