// What `services` and `fallback: service:` share: the backends that other Services publish, if they consent.
import { fromKey, keyOf, type Named, type Pod, type Service, type ServicePort } from '../../model/objects.ts';
import { type Backend, type Editable, hostBackend } from '../backend.ts';
import type { RuleContext } from '../phases.ts';
import { type Reason, wordsFor } from '../reason.ts';
import { invalidAnnotationWarning } from '../warning.ts';
import { lendsTo } from './consent.ts';
import { formatLender } from './lender-name.ts';
import { backendsFrom, type Listing, listingsIn } from './listed-backends.ts';
import { borrowedIn } from './record.ts';

export interface Borrowing {
  /** The annotation that names the lenders. */
  readonly key: string;
  readonly lenders: readonly Named[];
  readonly tier: number;
}

/** A lender that yields no address gets a backend that is left out, which says why. */
export function borrow<P extends Pod>(
  { key, lenders, tier }: Borrowing,
  context: RuleContext<P>,
): Backend<P>[] {
  const { service } = context;
  const offers = lenders.map((lender) => ({ lender, ...offerOf(lender, key, context) }));
  const listings = offers.flatMap((offer) => offer.listings);
  const backends: Editable<'tier' | 'exclusion' | 'healthReason', P>[] = backendsFrom(listings, context);
  for (const backend of backends) {
    const lender = fromKey(backend.loan?.lenders[0] ?? '');
    backend.tier = tier;
    backend.healthReason = {
      code: isUnread(lender, context) ? 'borrowed-unread' : 'borrowed',
      service: formatLender(lender, service.namespace),
    };
    // A fallback in another namespace is exempt, as a fallback is often another program to which the rule cannot apply.
    const { target, pod } = backend;
    if (context.needsPods && target?.kind === 'Pod' && !pod && (tier === 0 || !target.isForeign))
      backend.exclusion ??= { code: 'pod-unknown' };
  }
  const placeholders = offers.flatMap(({ lender, whyNone: exclusion }) =>
    exclusion
      ? hostBackend(service, { id: `Service/${formatLender(lender, service.namespace)}`, tier, exclusion })
      : [],
  );
  return [...backends, ...placeholders];
}

/** Stands in for a bad value. The caller's routing is frozen, so of these backends only the listed ones stay. */
export function borrowAsRecorded<P extends Pod>(
  key: string,
  tier: number,
  context: RuleContext<P>,
): Backend<P>[] {
  const backends = borrow(
    { key, lenders: context.published.lenders.map(fromKey), tier },
    { ...context, warnings: [] },
  );
  return backends.filter(({ loan }) => loan);
}

function offerOf(id: Named, key: string, context: RuleContext): { listings: Listing[]; whyNone?: Reason } {
  const { service, view, published, warnings } = context;
  const [lender, name] = [view.service(id), formatLender(id, service.namespace)];
  const warn = (problem: string, missingLender?: Named): void =>
    void warnings.push({ reason: 'InvalidAnnotation', message: `${key}: ${problem}.`, missingLender });
  if (isUnread(id, context)) {
    const kept = listingsIn(
      published.objects,
      { portNameOf: ({ name }) => name, lendersOf: (ip) => published.lendersOf(ip) },
      context,
    );
    const listings = kept.filter((one) => one.lenders[0] === keyOf(id) && isShared(one, context));
    return listings.length > 0 ? { listings } : { listings, whyNone: { code: 'lender-unread' } };
  }
  if (!lendsTo(lender, service.namespace)) {
    // One text covers both cases, so that a tenant cannot find out which Services another namespace has.
    const refusal = `Service ${name} does not exist, or its share-with does not list ${service.namespace}`;
    warn(
      id.namespace === service.namespace ? `there is no Service ${name}` : refusal,
      view.service(id) ? undefined : id,
    );
    return { listings: [], whyNone: { code: 'lender-missing' } };
  }

  const mismatch = mismatchWith(lender, service);
  if (mismatch) warn(`Service ${name} ${mismatch}`);
  const offered = lentBy(lender, context);
  let listings = offered.filter((one) => isShared(one, context));
  const notShared: Reason = { code: 'not-shared', service: name };
  if (listings.length < offered.length) warn(`a backend is left out, because ${wordsFor(notShared)}`);
  const problem = context.chainProblem(id);
  if (problem) {
    warnings.push(invalidAnnotationWarning(key, problem));
    listings = listings.filter(({ address }) => published.lendersOf(address.ip)[0] === keyOf(id));
  }
  if (listings.length > 0) return { listings };
  return {
    listings,
    whyNone: problem ? { code: 'frozen' } : offered.length > 0 ? notShared : { code: 'lender-empty' },
  };
}

function isUnread(id: Named, { service, view }: RuleContext): boolean {
  if (!view.hasRead('services', id.namespace)) return true;
  return lendsTo(view.service(id), service.namespace) && !view.hasRead('published', id.namespace);
}

/** An address that has come through the borrower itself is dropped, or two Services could keep it alive for ever. */
function lentBy(lender: Service, context: RuleContext): Listing[] {
  const { service, view } = context;
  const objects = view.publishedFor(lender);
  const earlier = borrowedIn(objects);
  const lendersOf = (ip: string): string[] => [keyOf(lender), ...(earlier.get(ip) ?? [])];
  const portNameOf = (port: ServicePort): string => lentPortName(port, lender, service);
  return listingsIn(objects, { portNameOf, lendersOf }, context).filter(
    ({ lenders }) => !lenders.includes(keyOf(service)),
  );
}

/** Consent is not passed on: every Service that the address came through must share with the borrower's namespace. */
function isShared({ address, lenders }: Listing, { service, view, published }: RuleContext): boolean {
  return lenders
    .map(fromKey)
    .every((id) =>
      view.hasRead('services', id.namespace)
        ? id.namespace === service.namespace || lendsTo(view.service(id), service.namespace)
        : published.lendersOf(address.ip).includes(keyOf(id)),
    );
}

function lentPortName({ name }: ServicePort, lender: Service, borrower: Service): string {
  const [only] = lender.ports.length === 1 && borrower.ports.length === 1 ? lender.ports : [];
  return only?.name ?? name;
}

function mismatchWith(lender: Service, borrower: Service): string | undefined {
  if (lender.type === 'ExternalName') return 'is an ExternalName Service, which has no endpoints';
  const isLent = (own: ServicePort): boolean =>
    lender.ports.some(
      ({ name, protocol }) => name === lentPortName(own, lender, borrower) && protocol === own.protocol,
    );
  if (lender.ports.length === 0 || borrower.ports.length === 0 || borrower.ports.some(isLent))
    return undefined;
  const ports = lender.ports.slice(0, 5).map(({ name, protocol }) => `${name || '(no name)'}/${protocol}`);
  return `has none of this Service's ports; ports go by name and protocol, and it has ${ports.join(', ')}`;
}
