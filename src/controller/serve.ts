// Runs the controller as a process: connected to a real API server, and serving its health and metrics.
import { Api } from '../kube/client/api.ts';
import type { Context } from '../kube/client/kubeconfig.ts';
import { Transport } from '../kube/client/transport.ts';
import { systemClock } from '../runtime/clock.ts';
import type { Logger } from '../runtime/logger.ts';
import { Controller, type ControllerOptions } from './controller.ts';
import { addressOf, type ListenAddress, serveHealth } from './health.ts';

const PLUGIN_TIMEOUT_MS = 15_000;
/** After a signal, a credential plugin gets this long, because releasing the Lease may need its answer. */
const PLUGIN_GRACE_MS = 3_000;

/** Runs until `stop` aborts. Throws if the controller cannot start. */
export async function serve(
  {
    context,
    log,
    listen,
    ...options
  }: ControllerOptions & { context: Context; log: Logger; listen: ListenAddress },
  stop: AbortSignal,
): Promise<void> {
  const plugins = new AbortController();
  stop.addEventListener('abort', () => setTimeout(() => plugins.abort(), PLUGIN_GRACE_MS).unref());
  const transport = new Transport(context, {
    observe: (method, code) => controller.metrics.requests.inc({ method, code }),
    plugins: {
      timeoutMs: PLUGIN_TIMEOUT_MS,
      cancelled: plugins.signal,
      log: (line) => log.warn('the exec plugin says', { line }),
    },
  });
  const api = new Api(transport);
  const controller: Controller = new Controller({ api, clock: systemClock, log }, options);
  const server = await serveHealth(listen, controller, controller.metrics.registry);
  try {
    const minor = await api.minorVersion(stop);
    const { scope } = options.settings;
    log.info('starting', {
      server: transport.origin,
      kubernetes: `1.${minor}`,
      scope,
      listen: addressOf(server),
    });
    await controller.run(minor, stop);
  } catch (error) {
    // A signal during start-up cancels whatever was under way, which is no error.
    if (controller.isReady || !stop.aborted) throw error;
  } finally {
    plugins.abort();
    transport.close();
    server.close().closeAllConnections();
  }
  log.info('stopped');
}
