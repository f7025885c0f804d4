// One sync of one kind of one Service. It changes no state of the controller's and reports nothing: it returns a result.
import { SERVICES } from '../cluster/resources.ts';
import { fromKey, namespaceOf, type Published, type Service } from '../model/objects.ts';
import { assess } from '../plan/assess.ts';
import { sameContent } from '../plan/compare.ts';
import { differencesBetween } from '../plan/drift.ts';
import { planService } from '../plan/incremental.ts';
import type { Plan, Write } from '../plan/write.ts';
import type { Polling } from '../polling/polling.ts';
import type { Permit } from './leadership.ts';
import { differs } from './pod-diff.ts';
import { StaleCache, type SyncResult, type SyncTask } from './sync.ts';
import type { Parts } from './worker.ts';
import type { Writer, WriteResult } from './writer.ts';

/** Until then a failed plan is simply retried: it replaces addresses in one step, where upkeep only takes them away. */
const UPKEEP_AFTER_MS = 500;

export class Reconciler {
  readonly #parts: Parts & { permit: Permit; polling: Polling; writer: Writer };

  constructor(parts: Parts, permit: Permit, polling: Polling, writer: Writer) {
    this.#parts = { ...parts, permit, polling, writer };
  }

  /** Never rejects: whatever goes wrong is an error in the result. */
  async reconcile(task: SyncTask): Promise<SyncResult> {
    const result: SyncResult = {
      task,
      planned: undefined,
      accepted: [],
      hasPublished: false,
      hasKeptUp: false,
      hasYielded: false,
      isNamespaceTerminating: false,
      staleObjects: [],
      errors: [],
    };
    await this.#sync(task, result).catch((error: unknown) => result.errors.push(error));
    return result;
  }

  async #sync(task: SyncTask, result: SyncResult): Promise<void> {
    const { cluster, settings, polling, writer } = this.#parts;
    const { key, kind, began, changedPods, firstFailure } = task;

    // 1. Read live each object that a failed write has left in doubt, because its watch may lag.
    const unread = await writer.reread(task.staleObjects);
    result.staleObjects.push(...unread.staleObjects);

    // 2. If the plan keeps failing, withdraw dead addresses first. Errors are ignored, as the plan's say more.
    if (firstFailure && began - firstFailure.began >= UPKEEP_AFTER_MS) await this.#keepUp(task, result);
    if (unread.errors.length > 0) throw unread.errors[0];

    // 3. Plan. For a Service that is new to this leader, the trigger time is its creation, as with stock.
    this.#requireCaches(key);
    const id = fromKey(key);
    const service = cluster.service(id);
    const triggerTime = task.syncedUid === service?.uid ? task.triggerTime : (service?.created ?? 0);
    result.planned = planService(kind, { id, view: cluster, settings, changedPods, triggerTime });
    polling.follow(result.planned.assessment);

    // 4. Write, unless that would only prolong a fight with stock.
    const { plan } = result.planned;
    result.hasYielded =
      task.yieldsForMs > 0 && plan.writes.length > 0 && !changesAddresses(kind.objectsOf(id, cluster), plan);
    if (result.hasYielded) return;
    const { landed, errors, isNamespaceTerminating } = await this.#write(task, result, service, plan.writes);
    result.hasPublished = landed > 0;
    result.isNamespaceTerminating = isNamespaceTerminating;
    result.errors.push(...errors);

    // 5. A terminating namespace takes no new objects, but dead addresses must still leave the existing ones.
    if (isNamespaceTerminating) result.errors.push(...(await this.#keepUp(task, result)));
  }

  /** The caches were complete when the sync began, but a watch may have failed while it waited for a request. */
  #requireCaches(key: string): void {
    if (this.#parts.cluster.coverage.blocks(namespaceOf(key)))
      throw new StaleCache("the namespace's caches are incomplete");
  }

  /** Updates the existing objects in place, unless the plan would make the very same writes. Returns the errors. */
  async #keepUp(task: SyncTask, result: SyncResult): Promise<unknown[]> {
    const [{ cluster, settings }, { key, kind }] = [this.#parts, task];
    this.#requireCaches(key);
    const assessment = assess(fromKey(key), cluster, settings);
    const isCacheReliable = result.staleObjects.length === 0;
    const writes = kind.upkeep(assessment, isCacheReliable);
    if (writes.length === 0 || (isCacheReliable && sameWrites(writes, kind.plan(assessment, 0).writes)))
      return [];
    const { landed, errors } = await this.#write(task, result, assessment.service, writes);
    result.hasKeptUp ||= landed > 0;
    return errors;
  }

  /** A write that would do harm if the cached Service were out of date is sent only after a live read confirms it. */
  async #write(
    { key, kind, syncedUid }: SyncTask,
    result: SyncResult,
    service: Service | undefined,
    writes: readonly Write[],
  ): Promise<WriteResult> {
    const isRecreation = kind.isDeletedWithService && syncedUid === service?.uid;
    const isRisky = ({ verb, needsLiveService }: Write): boolean =>
      needsLiveService || (verb === 'create' && isRecreation);
    const doubts = writes.some(isRisky) ? await this.#confirmService(key, service) : [];
    const outcome = await this.#parts.writer.apply(
      doubts.length > 0 ? writes.filter((write) => !isRisky(write)) : writes,
    );
    outcome.errors.push(...doubts);
    result.accepted.push(...outcome.accepted);
    result.staleObjects.push(...outcome.staleObjects);
    return outcome;
  }

  /** Returns no error if the API server has the Service exactly as it is cached. */
  async #confirmService(key: string, cached: Service | undefined): Promise<unknown[]> {
    const { connection, permit } = this.#parts;
    try {
      const live = await connection.api.get(SERVICES, fromKey(key), { signal: permit.ended });
      const isStale = live && cached ? differs(live, cached) : live !== cached;
      return isStale ? [new StaleCache('the cached Service is out of date')] : [];
    } catch (error) {
      return [error];
    }
  }
}

function changesAddresses(published: readonly Published[], plan: Plan): boolean {
  return differencesBetween(published, plan.objects, false).length > 0;
}

function sameWrites(a: readonly Write[], b: readonly Write[]): boolean {
  const byName = new Map(b.map((write) => [write.object.name, write]));
  const isInBoth = ({ verb, object }: Write): boolean => {
    const other = byName.get(object.name);
    return other?.verb === verb && sameContent(other.object, object);
  };
  return a.length === b.length && a.every(isInBoth);
}
