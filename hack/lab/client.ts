// A plain JSON client that shares no code with the product, so that it can check the product.
/* eslint-disable @typescript-eslint/no-explicit-any */
import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { Agent, request } from 'node:https';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';

export type Json = any;

const GROUPS: Record<string, string> = {
  EndpointSlice: 'discovery.k8s.io/v1',
  Lease: 'coordination.k8s.io/v1',
  Deployment: 'apps/v1',
  ReplicaSet: 'apps/v1',
  DaemonSet: 'apps/v1',
  Job: 'batch/v1',
  VolumeAttachment: 'storage.k8s.io/v1',
  Ingress: 'networking.k8s.io/v1',
  IngressClass: 'networking.k8s.io/v1',
  NetworkPolicy: 'networking.k8s.io/v1',
  Gateway: 'gateway.networking.k8s.io/v1',
  HTTPRoute: 'gateway.networking.k8s.io/v1',
  ReferenceGrant: 'gateway.networking.k8s.io/v1beta1',
  ServiceMonitor: 'monitoring.coreos.com/v1',
  CustomResourceDefinition: 'apiextensions.k8s.io/v1',
  APIService: 'apiregistration.k8s.io/v1',
  ValidatingWebhookConfiguration: 'admissionregistration.k8s.io/v1',
  MutatingWebhookConfiguration: 'admissionregistration.k8s.io/v1',
};

const IRREGULAR_PLURALS: Record<string, string> = {
  Endpoints: 'endpoints',
  Ingress: 'ingresses',
  IngressClass: 'ingressclasses',
  NetworkPolicy: 'networkpolicies',
};

export function pathOf(kind: string, namespace?: string, name?: string) {
  const group = GROUPS[kind] ?? (/Role/.test(kind) ? 'rbac.authorization.k8s.io/v1' : undefined);
  const plural = IRREGULAR_PLURALS[kind] ?? `${kind.toLowerCase()}s`;
  return [group ? `/apis/${group}` : '/api/v1', namespace && `namespaces/${namespace}`, plural, name]
    .filter(Boolean)
    .join('/');
}

const ownPath = ({ kind, metadata }: Json) => pathOf(kind, metadata.namespace, metadata.name);

export class Client {
  readonly #server: string;
  readonly #token: string;
  readonly #agent: Agent;

  constructor(server: string, token: string, ca: Buffer) {
    this.#server = server;
    this.#token = token;
    this.#agent = new Agent({ ca, keepAlive: true });
  }

  async call(method: string, path: string, body?: Json): Promise<Json> {
    const response = await this.#send(method, path, body);
    const reply = await text(response);
    const code = response.statusCode ?? 0;
    if (code >= 300) throw Object.assign(new Error(`${method} ${path}: ${code} ${reply}`), { code });
    return response.headers['content-type']?.includes('json') ? JSON.parse(reply) : reply;
  }

  /** Also sets the status, as a kubelet or controller would. */
  async create(object: Json): Promise<Json> {
    const created = await this.call('POST', pathOf(object.kind, object.metadata.namespace), object);
    return /^(Pod|ReplicaSet|ResourceQuota)$/.test(object.kind) && object.status
      ? this.patch(created, { status: object.status })
      : created;
  }

  async get(kind: string, namespace: string | undefined, name: string): Promise<Json> {
    return this.call('GET', pathOf(kind, namespace, name)).catch(unlessMissing);
  }

  async list(kind: string, namespace?: string, labelSelector = ''): Promise<Json[]> {
    const list = await this.call(
      'GET',
      `${pathOf(kind, namespace)}?labelSelector=${encodeURIComponent(labelSelector)}`,
    );
    return list.items.map((item: Json) => ({ apiVersion: list.apiVersion, kind, ...item }));
  }

  /** A JSON merge patch. */
  patch(object: Json, patch: Json): Promise<Json> {
    return this.call('PATCH', ownPath(object) + (patch.status ? '/status' : ''), patch);
  }

  async delete(object: Json, gracePeriodSeconds = 0) {
    await this.call('DELETE', `${ownPath(object)}?gracePeriodSeconds=${gracePeriodSeconds}`).catch(
      unlessMissing,
    );
  }

  /** Starts with an ADDED event for each object. Returns what ends the watch, and throws if it had broken. */
  async watch(kind: string, namespace: string | undefined, onEvent: (type: string, object: Json) => void) {
    const response = await this.#send(
      'GET',
      `${pathOf(kind, namespace)}?watch=true&resourceVersion=0&timeoutSeconds=86400`,
    );
    const lines = createInterface({ input: response }).on('error', () => undefined);
    lines.on('line', (line) => {
      const { type, object } = JSON.parse(line);
      onEvent(type, object);
    });
    return () => {
      if (response.destroyed) throw new Error(`the watch of ${kind} ended early`);
      lines.close();
      response.destroy();
    };
  }

  close() {
    this.#agent.destroy();
  }

  async #send(method: string, path: string, body?: Json): Promise<IncomingMessage> {
    const headers = {
      Authorization: `Bearer ${this.#token}`,
      'Content-Type': method === 'PATCH' ? 'application/merge-patch+json' : 'application/json',
      'User-Agent': 'lab',
    };
    const outgoing = request(this.#server + path, { method, headers, agent: this.#agent });
    const [response] = await once(outgoing.end(body && JSON.stringify(body)), 'response');
    outgoing.on('error', () => undefined);
    return response;
  }
}

function unlessMissing(error: Json) {
  if (error.code !== 404) throw error;
}
