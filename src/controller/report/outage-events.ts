// Says when a Service loses its last ready backend, and when it has one again.
import type { EventRecorder } from '../../kube/events.ts';
import type { Published } from '../../model/objects.ts';
import type { ManagedAssessment } from '../../plan/assess.ts';
import { titleOfBackend } from '../../plan/backend.ts';
import { wordsFor } from '../../plan/reason.ts';
import { isReady, type Verdict } from '../../plan/verdict.ts';
import { sentenceOf } from './backend-events.ts';

export class OutageEvents {
  /** `never`: no backend has been seen ready. So a new Service, or a new leader, announces no loss. */
  #state: 'ready' | 'lost' | 'never';

  constructor({ published }: ManagedAssessment) {
    this.#state = published.objects.some(listsReady) ? 'ready' : 'never';
  }

  /** To be called once a plan has been written in full. Returns whether an outage has ended. */
  announce({ service, view, verdicts }: ManagedAssessment, events: EventRecorder): boolean {
    const before = this.#state;
    if (view.publishedFor(service).some(listsReady)) this.#state = 'ready';
    // A ready backend that is not published is one that stock is about to list.
    else if (before === 'ready' && !verdicts.some(isReady)) this.#state = 'lost';

    if (before === 'ready' && this.#state === 'lost') {
      const causes =
        verdicts.length > 0
          ? sentenceOf(verdicts.map(whyNotReady).sort())
          : 'The Service has no backend left.';
      events.announce(service, 'Warning', 'NoReadyBackend', `No backend is ready any more. ${causes}`);
    }
    const hasEnded = before === 'lost' && this.#state === 'ready';
    if (hasEnded) events.announce(service, 'Normal', 'ReadyAgain', 'The Service has a ready backend again.');
    return hasEnded;
  }
}

function listsReady(object: Published): boolean {
  if (object.kind === 'Endpoints') return object.subsets.some(({ ready }) => ready.length > 0);
  return object.endpoints.some(({ ready }) => ready);
}

function whyNotReady({ backend, reasons, state }: Verdict): string {
  const { choiceReason } = backend;
  const all = choiceReason && state !== 'left-out' ? [choiceReason] : reasons;
  return `${titleOfBackend(backend)} gets no traffic (${all.map(wordsFor).join('; ') || 'it stands by'})`;
}
