// Real requests, from a client pod through its Node's kube-proxy.
import { expect } from 'vitest';
import { eventually, Process, succeed } from '../../hack/lab/process.ts';
import { CONTROL_PLANE, get, kubeconfig, KUBECTL, podsOf } from './cluster.ts';

/**
 * A new connection each time, so that kube-proxy chooses anew. It gives the pod's name, or the error. It ends with
 * a reset: a pod's socket in TIME_WAIT can refuse a later connection from the same port through another cluster IP.
 */
const REQUEST = `const request = (url, timeout = 3000, localPort) => new Promise((resolve) => {
  const call = require('http').get(url, { agent: false, timeout, localPort, headers: { connection: 'keep-alive' } }, (reply) =>
    reply.once('data', (name) => (resolve(String(name)), call.socket.resetAndDestroy())));
  call.on('timeout', () => call.destroy(new Error(call.socket.connecting ? 'no connection' : 'no answer')));
  call.on('error', (error) => resolve('failed: ' + error.message + ' at ' + new Date().toISOString()));
});
const pause = require('timers/promises').setTimeout;`;

/** By default on the control plane, from where every backend is on another Node. */
async function inClient(script, node = CONTROL_PLANE) {
  const [{ metadata }] = await podsOf('name=client', `--field-selector=spec.nodeName=${node}`);
  const program = `${REQUEST} (async () => { ${script} })().then((result) => (console.log(JSON.stringify(result)), process.exit()))`;
  return [`--kubeconfig=${kubeconfig}`, 'exec', '--stdin', metadata.name, '--', 'node', '-e', program];
}

export const fromClient = async (script, node) =>
  JSON.parse(await succeed(KUBECTL, await inClient(script, node)));
const clusterIpOf = async (name) => (await get('service', name)).spec.clusterIP;

export const toggleReadiness = (pod) =>
  fromClient(`return request('http://${pod.status.podIP}:8080/toggle', 20000)`);

/** Waits until requests to the cluster IP reach these pods and no other. `failed` stands for any error. */
export async function reaches(name, pods, { from, withinMs = 60_000 } = {}) {
  const script = `const answers = await Promise.all(Array.from({ length: 60 }, () => request('http://${await clusterIpOf(name)}/')));
    return [...new Set(answers.map((answer) => answer.split(':')[0]))].sort();`;
  await eventually(async () => expect(await fromClient(script, from)).toEqual(pods), withinMs);
}

/** Waits until cluster DNS gives these addresses for the Service, or this error code. */
export async function resolves(name, expected) {
  const script = `return new (require('dns/promises').Resolver)({ timeout: 1000, tries: 1 })
    .resolve4('${name}.default.svc.cluster.local').then((ips) => ips.sort(), ({ code }) => code);`;
  await eventually(async () => expect(await fromClient(script)).toEqual(expected), 60_000);
}

/** Runs `work` while a client repeats `ask`. Returns the answers, less those that repeat the one before. */
export async function during(work, setUp) {
  const script = `${setUp}
    let on = true; const answers = []; let count = 0;
    process.stdin.on('end', () => (on = false)).resume();
    for (; on; await pause(20)) {
      const answer = await ask();
      if (answer !== answers.at(-1)) answers.push(answer);
      if (++count === 1) console.error('started');
    }
    return { answers, count };`;
  const load = new Process(KUBECTL, await inClient(script));
  await eventually(() => expect(load.stderr).toContain('started'));
  await work();
  load.child.stdin.end();
  await load.exited;
  return JSON.parse(load.stdout);
}

/** Runs `work` under steady requests, none of which may fail. Returns the pods in the order of their first answers. */
export async function withoutLoss(name, work) {
  const { answers, count } = await during(
    work,
    // Below the ephemeral ports. One that `reaches` used before kube-proxy knew the Service stays dead for two
    // minutes: its conntrack entry has no NAT, and a later connection from that port inherits it.
    `let sent = 0; const ask = () => request('http://${await clusterIpOf(name)}/', 20000, 10000 + (sent++ % 20000));`,
  );
  expect(answers.filter((answer) => answer.startsWith('failed'))).toEqual([]);
  expect(count).toBeGreaterThan(20);
  return [...new Set(answers)];
}

/** Returns the pods that answered one UDP socket while `work` ran, in order. */
export async function overOneUdpFlow(name, work) {
  const setUp = `const socket = require('dgram').createSocket('udp4'); let last;
    socket.on('message', (pod) => (last = String(pod)));
    const ask = async () => { do { socket.send('?', 80, '${await clusterIpOf(name)}'); await pause(50); } while (!last); return last; };`;
  return (await during(work, setUp)).answers;
}
