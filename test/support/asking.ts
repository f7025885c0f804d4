// The product's way to ask one backend, without a controller around it.
import { DEFAULT_PROBE_OPTIONS } from '../../src/model/polling.ts';
import { Dialer } from '../../src/polling/dialer.ts';
import { Poll } from '../../src/polling/poller.ts';
import { HEALTH_PROTOCOLS, ROLE_PROTOCOLS } from '../../src/polling/protocols/index.ts';

/** In these tests the name of a Secret stands for its value. */
export const newDialer = () =>
  new Dialer({ read: async (_, { secret }) => ({ value: secret }) }, () => undefined);

/** `ask` resolves to the outcome, with its detail or timeline. `about` is `health` or `role`. */
export function asker(
  { onTestFinished },
  about,
  query,
  { password, ca, ...options } = {},
  dialer = newDialer(),
) {
  const secrets = { password: password && { secret: password }, ca: ca && { secret: ca } };
  const poll = new Poll({
    ...{ namespace: 'ns', ip: '127.0.0.1', subject: '', ...query },
    options: { ...DEFAULT_PROBE_OPTIONS, ...options, ...secrets },
  });
  onTestFinished(() => poll.stop());
  const ask = dialer.asking(
    poll,
    (about === 'role' ? ROLE_PROTOCOLS : HEALTH_PROTOCOLS)[query.protocol],
    2000,
  );
  return {
    poll,
    async ask() {
      const { outcome, detail, timeline } = await ask();
      return [outcome, detail ?? timeline].filter(Boolean).join(': ');
    },
  };
}
