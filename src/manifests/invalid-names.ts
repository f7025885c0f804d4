// The names in a manifest that the API server refuses, whatever else the cluster holds.
import type { Refusal } from '../inventory/model/origin.ts';
import type { WirePodDetail, WireServiceDetail } from '../inventory/model/wire-details.ts';
import { templateOf } from '../inventory/model/workload.ts';
import { longRunningContainers } from '../model/project.ts';
import { isDnsLabel, isDnsName, isLabelKey, isLabelValue } from '../model/selector-parser.ts';
import type { Dictionary } from '../model/wire.ts';
import type { Manifest } from './documents.ts';

interface Format {
  readonly fits: (text: string) => boolean;
  readonly demand: string;
}

const LABEL: Format = { fits: isDnsLabel, demand: 'at most 63 lower-case letters, digits and "-"' };
const SUBDOMAIN: Format = { fits: isDnsName, demand: 'at most 253 lower-case letters, digits, "-" and "."' };
const PORT_NAME: Format = {
  fits: (text) => text.length <= 15 && isDnsLabel(text) && /[a-z]/.test(text) && !text.includes('--'),
  demand: 'at most 15 lower-case letters, digits and single "-", with at least one letter',
};
const LABEL_KEY: Format = {
  fits: isLabelKey,
  demand: 'at most 63 letters, digits, "-", "_" and ".", after an optional DNS name and "/"',
};
const LABEL_VALUE: Format = { fits: isLabelValue, demand: 'at most 63 letters, digits, "-", "_" and "."' };

/** Flux, envsubst and kustomize fill these in before the apply. Older versions of Helm print RELEASE-NAME. */
const PLACEHOLDER = /\$[{(A-Z]|RELEASE-NAME/;

function check(field: string, text: unknown, { fits, demand }: Format): Refusal[] {
  if (typeof text !== 'string' || text === '' || fits(text) || PLACEHOLDER.test(text)) return [];
  return [
    {
      cause: `${field} is ${JSON.stringify(text.slice(0, 80))}, but may have ${demand}, and must begin and end with a letter or digit`,
    },
  ];
}

function checkLabels(field: string, labels: Dictionary | null | undefined): Refusal[] {
  return Object.entries(labels ?? {}).flatMap(([key, value]) => [
    ...check(`a key in ${field}`, key, LABEL_KEY),
    ...check(`${key} in ${field}`, value, LABEL_VALUE),
  ]);
}

export function invalidNamesIn(object: Manifest['object']): Refusal[] {
  const { kind, metadata } = object;
  // An object with a UID is from a cluster, which has accepted it.
  if (metadata?.uid) return [];
  const template = kind === 'Pod' ? (object as WirePodDetail) : templateOf(object);
  const ports = longRunningContainers({ spec: template?.spec }).flatMap((container) => container.ports ?? []);
  return [
    ...check('its name', metadata?.name, ['Service', 'Namespace'].includes(kind) ? LABEL : SUBDOMAIN),
    ...check('its namespace', metadata?.namespace, LABEL),
    ...checkLabels('its labels', metadata?.labels),
    ...(kind === 'Pod' ? [] : checkLabels("its pods' labels", template?.metadata?.labels)),
    ...ports.flatMap(({ name }) => check("a container port's name", name, PORT_NAME)),
    ...(kind === 'Service' ? invalidInService(object) : []),
  ];
}

function invalidInService({ metadata, spec }: WireServiceDetail): Refusal[] {
  const ports = spec?.ports ?? [];
  const names = ports.map(({ name }) => name ?? '');
  const isAmbiguous = names.length > 1 && (names.includes('') || new Set(names).size < names.length);
  const cause = 'its name begins with a digit, which needs the feature gate RelaxedServiceNameValidation';
  return [
    ...(/^\d/.test(metadata?.name ?? '') ? [{ cause, isUncertain: true }] : []),
    ...(isAmbiguous ? [{ cause: 'it has several ports, so each needs a name of its own' }] : []),
    ...checkLabels('its selector', spec?.selector),
    ...ports.flatMap(({ name, targetPort }) => [
      ...check("a port's name", name, LABEL),
      ...check('a targetPort that is no number', targetPort, PORT_NAME),
    ]),
  ];
}
