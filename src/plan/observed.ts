// The annotation `observed`: each backend's last result, as JSON. `explain` shows it, and a new leader starts from it.
import { Annotation } from '../model/keys.ts';
import { compareText, type Labels } from '../model/objects.ts';
import { type Observation, OUTCOMES } from '../model/polling.ts';

export interface Observed extends Observation {
  /** The backend's id. For a Sentinel, that may be a backend of another Service. */
  readonly backend: string;
  readonly about: 'health' | 'role';
}

/** The API allows 256 KiB for all of an object's annotations together. */
const MAX_LENGTH = 32_768;

export function observedKey({ about, backend }: Pick<Observed, 'about' | 'backend'>): string {
  return `${about} ${backend}`;
}

/** If there is no room for all, the backends that pass their probe are the first to be left out. */
export function formatObserved(all: readonly Observed[]): string {
  const passes = ({ outcome }: Observed): number => Number(outcome === 'passes');
  const ordered = all.toSorted(
    (a, b) => passes(a) - passes(b) || compareText(observedKey(a), observedKey(b)),
  );
  const entries: string[] = [];
  let length = 1;
  for (const { backend, about, outcome, detail, timeline } of ordered) {
    const entry = JSON.stringify({ backend, about, outcome, detail, timeline });
    if ((length += entry.length + 1) > MAX_LENGTH) break;
    entries.push(entry);
  }
  return entries.length > 0 ? `[${entries.join()}]` : '';
}

/** A damaged annotation counts as absent, and the next write replaces it. */
export function observedIn(annotations: Labels): Observed[] {
  try {
    const entries = JSON.parse(annotations.get(Annotation.observed) ?? '[]') as Partial<Observed>[];
    return entries.filter(isWellFormed);
  } catch {
    return [];
  }
}

function isWellFormed(entry: Partial<Observed>): entry is Observed {
  const { backend, about, outcome, detail = '', timeline = 0 } = entry;
  return (
    [backend, about, detail].every((field) => typeof field === 'string') &&
    OUTCOMES.some((known) => known === outcome) &&
    Number.isInteger(timeline)
  );
}
