// Labels and owner references: how published objects say whose they are.
import { NO_LABELS, NONE, timestampOf } from '../model/fields.ts';
import { Annotation, Label, Manager } from '../model/keys.ts';
import type { Labels, Named, Published, PublishedMeta, Service, Slice } from '../model/objects.ts';
import type { ClusterView } from './cluster-view.ts';
import type { Settings } from './settings.ts';

function inheritedLabels(service: Service): Map<string, string> {
  const labels = new Map(service.labels);
  if (service.clusterIP === 'None') labels.set(Label.headless, '');
  else labels.delete(Label.headless);
  return labels;
}

export function sliceLabels(service: Service, annotated: boolean): Labels {
  return inheritedLabels(service)
    .set(Label.serviceName, service.name)
    .set(Label.sliceManager, annotated ? Manager.ours : Manager.stockSlices);
}

export function endpointsLabels(service: Service, annotated: boolean, settings: Settings): Labels {
  const labels = inheritedLabels(service);
  // Without skip-mirror, the mirroring controller would publish a second set of slices.
  if (annotated) return labels.set(Label.endpointsManager, Manager.ours).set(Label.skipMirror, 'true');
  return settings.stockLabelsEndpoints ? labels.set(Label.endpointsManager, Manager.stockEndpoints) : labels;
}

/** Keeps the labels that a webhook has added. Removing them would only make the webhook add them again. */
export function withInjected(labels: Labels, { injectedLabels }: PublishedMeta): Labels {
  return injectedLabels.size > 0 ? new Map([...injectedLabels, ...labels]) : labels;
}

export function managerOf(object: Published): 'ours' | 'stock' | 'other' {
  const isSlice = object.kind === 'EndpointSlice';
  const manager = object.labels.get(isSlice ? Label.sliceManager : Label.endpointsManager);
  if (manager === Manager.ours) return 'ours';
  return manager === (isSlice ? Manager.stockSlices : Manager.stockEndpoints) ? 'stock' : 'other';
}

/** Whether the object's managed-by label makes this install responsible for it. */
export function isInScope(object: Published, { scope }: Settings): boolean {
  const manager = managerOf(object);
  return manager === 'ours' || (manager === 'stock' && scope === 'all');
}

export function isOwnedBy(slice: Slice, service: Service): boolean {
  return slice.owners.some(({ kind, uid }) => kind === 'Service' && uid === service.uid);
}

/** Whether we or stock made the slice for this Service. A slice that a finalizer holds counts, as it still routes. */
export function isControllerSlice(slice: Slice, service: Service): boolean {
  return managerOf(slice) !== 'other' && isOwnedBy(slice, service);
}

export function controllerSlices(view: ClusterView, service: Service): Slice[] {
  return view.slicesOf(service).filter((slice) => isControllerSlice(slice, service));
}

export function blankMeta({ namespace, name }: Named): PublishedMeta {
  return {
    namespace,
    name,
    uid: '',
    resourceVersion: '',
    generateName: '',
    labels: NO_LABELS,
    injectedLabels: NO_LABELS,
    annotations: NO_LABELS,
    finalizers: NONE,
    owners: NONE,
    deleting: false,
    writer: '',
  };
}

/** Keeps other writers' annotations. `triggerTime` is in seconds; 0 removes it. */
export function stampedAnnotations(existing: Labels, triggerTime: number): Map<string, string> {
  const annotations = new Map(existing);
  if (triggerTime === 0) annotations.delete(Annotation.triggerTime);
  else annotations.set(Annotation.triggerTime, timestampOf(triggerTime));
  return annotations;
}
