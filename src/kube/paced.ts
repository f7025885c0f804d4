import type { RateLimiter } from '../runtime/rate-limiter.ts';
import { isRefusal } from './errors.ts';
import type { ListWatch } from './list-watch.ts';

/** Rate limits that many informers share. Within each limit, namespaces take turns. */
export interface Pace {
  /** Limits the attempts that follow a 401 or 403. A success is refunded, so a newly granted right takes effect fast. */
  readonly refusals: RateLimiter;
  readonly lists?: RateLimiter;
}

/** Each informer backs off by itself, but a thousand of them would still flood the server. These limits bound their sum. */
export function paced<T>(listWatch: ListWatch<T>, { refusals, lists }: Pace): ListWatch<T> {
  const tenant = listWatch.namespace ?? '';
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
    ...listWatch,
    list: (onObject, options) => send(() => listWatch.list(onObject, options), options.signal, lists),
    peek: (id, options) => send(() => listWatch.peek(id, options), options.signal, lists),
    watch(options) {
      const onOpen = (): void => {
        if (rights === 'retrying') refusals.refund();
        rights = 'granted';
        options.onOpen();
      };
      return send(() => listWatch.watch({ ...options, onOpen }), options.signal);
    },
  };
}
