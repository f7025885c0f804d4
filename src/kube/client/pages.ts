import type { WireObject } from '../../model/wire.ts';
import type { TimeoutError } from '../errors.ts';
import { notAList, type PageReader } from '../wire/codec.ts';
import type { ListMeta } from '../wire/envelopes.ts';
import type { Message } from '../wire/schema.ts';
import { streamHedged } from './hedged-request.ts';
import type { Transport } from './transport.ts';

export interface ListOptions {
  readonly signal?: AbortSignal;
  /** Called when a page is overdue. The list continues. */
  readonly onStall?: (error: TimeoutError) => void;
}

export interface Listing extends ListOptions {
  readonly accept: string;
  readonly message: Message<WireObject> | undefined;
  /** Returns the path of the page with this continue token, or of the first page. */
  readonly pathFor: (token: string | undefined) => string;
  readonly onItem: (item: WireObject) => void;
}

/** Returns the list's resourceVersion. Items of neighbouring pages may be delivered interleaved. */
export async function readAllPages(transport: Transport, listing: Listing): Promise<string> {
  // When one of the two pages in flight fails, this cancels the other.
  const ended = new AbortController();
  const signal = listing.signal ? AbortSignal.any([listing.signal, ended.signal]) : ended.signal;
  try {
    // A page's continue token comes before its items, so the next page is requested while this one is being read.
    let previous: Promise<void> | undefined;
    for (let token: string | undefined; ;) {
      const page = startPage(transport, { ...listing, signal }, token);
      const [meta] = await Promise.all([page.meta, previous]);
      if (!meta.continue) return await page.done.then(() => meta.resourceVersion);
      [token, previous] = [meta.continue, page.done];
    }
  } finally {
    ended.abort();
  }
}

/** Returns the list's resourceVersion. */
export async function readFirstPage(transport: Transport, listing: Listing): Promise<string> {
  const page = startPage(transport, listing, undefined);
  const [meta] = await Promise.all([page.meta, page.done]);
  return meta.resourceVersion;
}

/** If `done` fails before the metadata has come, so does `meta`. */
function startPage(
  transport: Transport,
  { accept, message, pathFor, onItem, signal, onStall }: Listing,
  token: string | undefined,
): { meta: Promise<ListMeta>; done: Promise<void> } {
  let onMeta: (meta: ListMeta) => void;
  let reader: PageReader | undefined;
  const read = (): Promise<void> =>
    streamHedged(
      transport,
      { method: 'GET', path: pathFor(token), accept, signal },
      (codec) => (reader = codec.page(message, { onMeta, onItem })).push,
      onStall,
    );
  const done = transport.throttle(read, signal).then(() => {
    if (!reader) throw notAList();
    reader.end();
  });
  const meta = new Promise<ListMeta>((resolve, reject) => {
    onMeta = resolve;
    done.catch(reject);
  });
  return { meta, done };
}
