// Runs the script in a pod's network, by an ephemeral container.
import { randomBytes } from 'node:crypto';
import type { Connection } from '../kube/connection.ts';
import { ApiError } from '../kube/errors.ts';
import { pathOf } from '../kube/resource.ts';
import { keyOf, type Pod } from '../model/objects.ts';
import { sleep } from '../runtime/clock.ts';
import { UserError } from '../runtime/errors.ts';
import { DIALLED_PODS, type DialledPod } from './pod-spec.ts';
import { rawGet, type RawReply } from './raw-get.ts';
import { commandFor, type Report, reportsIn, type Task } from './script.ts';

export interface ContainerOptions {
  readonly image: string;
  /** Asks the user. The container cannot be removed from the pod's spec again. */
  agrees(question: string): Promise<boolean>;
  onProgress(sentence: string): void;
}

/** The reports by the tasks' indexes, and why some may be missing. */
export interface Run {
  readonly reports: ReadonlyMap<number, Report>;
  readonly whyMissing: string;
}

const EPHEMERAL_CONTAINERS = { ...DIALLED_PODS, subresource: 'ephemeralcontainers' };
const STRATEGIC_PATCH = 'application/strategic-merge-patch+json';
const NOBODY = 65534;
const START_TIMEOUT_MS = 60_000;
const POLL_MS = 300;
/** The script ends within 8 s. */
const LOG_TIMEOUT_MS = 11_000;

class Obstacle extends UserError {}

export async function runInPod(
  connection: Connection,
  pod: Pod,
  tasks: readonly Task[],
  options: ContainerOptions,
): Promise<Run> {
  const { api } = connection;
  const name = `endpointer-${randomBytes(3).toString('hex')}`;
  const readLog = async (): Promise<RawReply | undefined> =>
    rawGet(
      await api.prepare(`${pathOf(DIALLED_PODS, pod.namespace, pod.name)}/log?container=${name}&follow=true`),
      LOG_TIMEOUT_MS,
    );
  try {
    if (!pod.running || pod.terminating) throw new Obstacle(`Pod ${keyOf(pod)} is not running`);
    const user = (await api.get(DIALLED_PODS, pod))?.user ?? NOBODY;
    const patch = {
      metadata: { uid: pod.uid },
      spec: {
        ephemeralContainers: [
          { name, image: options.image, command: commandFor(tasks), securityContext: restricted(user) },
        ],
      },
    };
    // Both rights are tried first, so that no container is added whose output cannot be read.
    await api.dryRun(EPHEMERAL_CONTAINERS, pod, { type: STRATEGIC_PATCH, patch, options: {} });
    if ((await readLog())?.code === 403) throw new Obstacle('you are forbidden to get pods/log');
    const question = `This adds an ephemeral container of image ${options.image} to Pod ${keyOf(pod)}. It ends by itself, but stays in the pod's spec until the pod is deleted. Go on?`;
    if (!(await options.agrees(question)))
      throw new Obstacle('you chose not to add a container to the client');

    await api.patch(EPHEMERAL_CONTAINERS, pod, patch, { type: STRATEGIC_PATCH });
    options.onProgress(
      `Added container ${name} to Pod ${keyOf(pod)}, where it stays in the spec. Waiting for it to start.`,
    );
    await untilStarted(connection, () => api.get(DIALLED_PODS, pod), name);
    options.onProgress('Resolving and connecting from the client.');
    const log = await readLog();
    const whyMissing = `the container's log did not come in time; see: kubectl logs ${pod.name} -c ${name} -n ${pod.namespace}`;
    return { reports: reportsIn(log?.code === 200 ? log.text : ''), whyMissing };
  } catch (error) {
    if (error instanceof Obstacle) return { reports: new Map(), whyMissing: error.message };
    if (error instanceof ApiError)
      return { reports: new Map(), whyMissing: `no container could be added: ${error.message}` };
    throw error;
  }
}

/** These settings meet the restricted Pod Security level. */
function restricted(user: number): object {
  return {
    runAsUser: user,
    runAsNonRoot: true,
    allowPrivilegeEscalation: false,
    readOnlyRootFilesystem: true,
    capabilities: { drop: ['ALL'] },
    seccompProfile: { type: 'RuntimeDefault' },
  };
}

async function untilStarted(
  { clock }: Connection,
  readPod: () => Promise<DialledPod | undefined>,
  name: string,
): Promise<void> {
  for (const end = clock.now() + START_TIMEOUT_MS; clock.now() < end; await sleep(clock, POLL_MS)) {
    const pod = await readPod();
    if (!pod) throw new Obstacle("the client's pod was deleted");
    const state = pod.ephemeral.get(name);
    if (state?.failure)
      throw new Obstacle(
        `the container cannot start (${state.failure}); give --image a BusyBox image that the Node can pull`,
      );
    if (state?.hasStarted) return;
  }
  throw new Obstacle(`the container did not start in ${START_TIMEOUT_MS / 1000} s`);
}
