import type { Clock } from '../runtime/clock.ts';
import type { Logger } from '../runtime/logger.ts';
import type { Api } from './client/api.ts';

/** What any part of the program needs to talk to the API server. */
export interface Connection {
  readonly api: Api;
  readonly clock: Clock;
  readonly log: Logger;
}
