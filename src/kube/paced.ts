import type { RateLimiter } from '../runtime/rate-limiter.ts';
import { isRefusal } from './errors.ts';
import type { ListWatch } from './list-watch.ts';

/** Limits that many informers share. Their namespaces take turns. */
export interface Pace {
  /** For attempts that follow a 401 or 403. One that succeeds costs nothing, so a new right takes effect fast. */
  readonly refusals: RateLimiter;
  readonly lists?: RateLimiter;
}

/** Each informer backs off by itself. This makes a thousand of them back off as a whole. */
export function paced<T>(source: ListWatch<T>, { refusals, lists }: Pace): ListWatch<T> {
  const tenant = source.namespace ?? '';
  let rights: 'granted' | 'refused' | 'retrying' = 'granted';
  const send = async <R>(
    request: () => Promise<R>,
    signal?: AbortSignal,
    limiter?: RateLimiter,
  ): Promise<R> => {
    if (rights === 'refused') {
      await refusals.take(tenant, signal);
      rights = 'retrying';
    }
    await limiter?.take(tenant, signal);
    signal?.throwIfAborted();
    try {
      return await request();
    } catch (error) {
      if (isRefusal(error)) rights = 'refused';
      throw error;
    }
  };
  return {
    ...source,
    list: (onObject, options) => send(() => source.list(onObject, options), options.signal, lists),
    peek: (id, options) => send(() => source.peek(id, options), options.signal, lists),
    watch(options) {
      const onOpen = (): void => {
        if (rights === 'retrying') refusals.refund();
        rights = 'granted';
        options.onOpen();
      };
      return send(() => source.watch({ ...options, onOpen }), options.signal);
    },
  };
}
