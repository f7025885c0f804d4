// A single node with a real kubelet, containerd, kube-proxy and CoreDNS, inside seal.sh.
import { cpSync, existsSync, mkdirSync, readFileSync, watchFile, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { ControlPlane } from '../lab/control-plane.ts';
import { eventually, Process, succeed } from '../lab/process.ts';
import { program } from '../programs.ts';
import { buildImages, fillNpmCache, PAUSE_IMAGE } from './local-images.ts';
import { controllers, type Provider } from './provider.ts';

const POD_RANGE = '10.244.0.0/24';
const CNI_PLUGINS = '/usr/lib/cni';
const DEBIAN_PACKAGES =
  'containerd runc containernetworking-plugins iptables iproute2 busybox-static buildah procps';

/** Everything that needs the network, before the seal. */
export async function prepareLocal() {
  if (process.getuid?.() !== 0) throw new Error('the local provider needs root');
  const missing = ['/usr/bin/containerd', '/usr/bin/buildah', '/bin/busybox', CNI_PLUGINS].filter(
    (path) => !existsSync(path),
  );
  if (missing.length > 0)
    throw new Error(`${missing.join(', ')}: missing. On Debian: apt-get install ${DEBIAN_PACKAGES}`);
  const names = [
    'etcd',
    'kube-apiserver',
    'kube-controller-manager',
    'kube-scheduler',
    'kubelet',
    'kube-proxy',
    'coredns',
    'node24',
  ] as const;
  for (const name of names) await program(name);
  await fillNpmCache();
}

export async function startLocal(address: string): Promise<Provider> {
  const plane = await ControlPlane.start({
    nodeAddress: address,
    apiServerArgs: ['--kubelet-preferred-address-types=InternalIP'],
  });
  const { kube, kubeconfig, folder } = plane;
  const file = (name: string, content: string | object) => {
    const path = join(folder, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, typeof content === 'string' ? content : JSON.stringify(content));
    return path;
  };
  const processes: Record<string, Process> = { apiserver: plane.apiServer };

  const bridge = {
    type: 'bridge',
    bridge: 'cni0',
    isDefaultGateway: true,
    hairpinMode: true,
    ipam: { type: 'host-local', subnet: POD_RANGE },
  };
  const network = file('cni/pods.conflist', { cniVersion: '1.0.0', name: 'pods', plugins: [bridge] });
  const containerdConfig = `version = 2
    disabled_plugins = ["io.containerd.internal.v1.opt"]
    [plugins."io.containerd.grpc.v1.cri"]
    sandbox_image = "${PAUSE_IMAGE}"
    # Lowering an OOM score takes CAP_SYS_RESOURCE, which CI machines may lack.
    restrict_oom_score_adj = true
    cni = { bin_dir = "${CNI_PLUGINS}", conf_dir = "${dirname(network)}" }`;
  processes.containerd = new Process('containerd', ['--config', file('containerd.toml', containerdConfig)]);
  await eventually(() => succeed('ctr', ['version']));
  console.error('Building the image.');
  await buildImages(join(folder, 'images'));

  const kubeletConfig = {
    apiVersion: 'kubelet.config.k8s.io/v1beta1',
    kind: 'KubeletConfiguration',
    containerRuntimeEndpoint: 'unix:///run/containerd/containerd.sock',
    clusterDNS: [address],
    clusterDomain: 'cluster.local',
    // Only this network namespace can reach the kubelet.
    authentication: { anonymous: { enabled: true }, webhook: { enabled: false } },
    authorization: { mode: 'AlwaysAllow' },
    // Take the machine as it is.
    failSwapOn: false,
    oomScoreAdj: 0,
    maxOpenFiles: Number(await succeed('sh', ['-c', 'ulimit -Hn'])),
    volumePluginDir: '/var/lib/volume-plugins',
    // A collected image could not be pulled again.
    imageGCHighThresholdPercent: 100,
    evictionHard: { 'nodefs.available': '0%', 'imagefs.available': '0%' },
  };
  const proxyConfig = {
    apiVersion: 'kubeproxy.config.k8s.io/v1alpha1',
    kind: 'KubeProxyConfiguration',
    clientConnection: { kubeconfig },
    clusterCIDR: POD_RANGE,
    oomScoreAdj: 0,
    // The conntrack table's size belongs to the whole machine.
    conntrack: { maxPerCore: 0 },
  };
  const corefile = `cluster.local {\n bind ${address}\n kubernetes {\n kubeconfig ${kubeconfig} lab\n ttl 1\n }\n}\n`;
  const commands = {
    kubelet: [
      `--kubeconfig=${kubeconfig}`,
      `--config=${file('kubelet.json', kubeletConfig)}`,
      `--node-ip=${address}`,
    ],
    'kube-proxy': [`--config=${file('proxy.json', proxyConfig)}`],
    'kube-scheduler': [`--kubeconfig=${kubeconfig}`, '--leader-elect=false', '--secure-port=0'],
    coredns: ['-conf', file('Corefile', corefile)],
  };
  for (const [name, args] of Object.entries(commands))
    processes[name] = new Process(await program(name as 'kubelet'), args);

  // Like a static pod, it restarts when its flag changes.
  const flag = file('controllers', controllers(true));
  const restartManager = async () => {
    await processes.manager?.stop();
    const args = [
      `--service-account-private-key-file=${folder}/sa.key`,
      `--root-ca-file=${plane.certificate}`,
      '--flex-volume-plugin-dir=/var/lib/volume-plugins',
    ];
    processes.manager = await plane.startStock({ controllers: [readFileSync(flag, 'utf8')], args });
  };
  await restartManager();
  watchFile(flag, { interval: 200 }, restartManager);

  const collectLogs = async (logs: string) => {
    mkdirSync(logs, { recursive: true });
    for (const [name, { stdout, stderr }] of Object.entries(processes))
      writeFileSync(join(logs, `${name}.log`), stdout + stderr);
    if (existsSync('/var/log/pods')) cpSync('/var/log/pods', join(logs, 'pods'), { recursive: true });
  };
  await eventually(
    async () => (await kube.list('Node')).some(({ spec }) => !spec.taints?.length),
    120_000,
  ).catch((error) => {
    throw new Error(`the Node did not become ready:\n${processes.kubelet.stderr.slice(-3000)}`, {
      cause: error,
    });
  });
  return { kubeconfig, controllersHandle: `file:${flag}`, collectLogs };
}
