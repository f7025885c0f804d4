import type { Observation } from '../../model/polling.ts';
import type { Link, Peer } from './link.ts';

export interface Target extends Peer {
  /** The HTTP path, the gRPC service, or the name that Sentinels know the master by. */
  readonly subject: string;
  readonly user: string | undefined;
  readonly database: string | undefined;
  readonly password: string | undefined;
}

export type Ask = () => Promise<Observation>;

/** What the file of each protocol exports. Its functions reject if they get no answer: with a `NoAnswer`, if they know why. */
export interface Protocol {
  /** The protocol takes a password, and its connection is kept for further questions. */
  readonly logsIn?: true;
  /** Set if the protocol always uses TLS, or never does. Otherwise `probe-options` decides. */
  readonly tls?: boolean;
  /** How much the server may send for one question, including a login before it. */
  readonly maxReplyBytes?: number;
  /** Connects through the link, which closes every socket in the end. */
  open(target: Target, link: Link): Ask | Promise<Ask>;
}
