import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { BIN } from '../../hack/lab/endpointer.ts';
import { inParallel, range, succeed } from '../../hack/lab/process.ts';
import { kubernetesMinor } from '../../hack/programs.ts';
import packageJson from '../../package.json' with { type: 'json' };
import { cli } from '../support/cli.ts';
import { useLab } from '../support/lab.ts';

const lab = useLab();
const direct = (...args) => cli(args, { env: { KUBECONFIG: lab.plane.kubeconfig } });

test.concurrent("version gives both versions, and the client's even without a cluster", async () => {
  const client = `Client Version: v${packageJson.version}\n`;
  expect((await direct('version', '-o=json')).json).toMatchObject({
    clientVersion: { gitVersion: `v${packageJson.version}` },
    serverVersion: { minor: expect.stringContaining(String(kubernetesMinor())) },
  });
  expect(await cli(['version', '--client'])).toMatchObject({ code: 0, stdout: client });
  expect(await cli(['version'])).toMatchObject({
    code: 2,
    stdout: client,
    stderr: expect.stringContaining('no kubeconfig'),
  });
});

test.concurrent('a short flag takes its value after "=" too, also before the command', async () => {
  const file = 'examples/cluster-dump.yaml';
  const { json } = await cli(['pods', '-f', file, '-l', 'app=web', '-o', 'json']);
  expect(json.pods).not.toEqual([]);
  expect((await cli([`-f=${file}`, 'pods', '-l=app=web', '-o=json'])).json).toEqual(json);
  expect((await cli(['-Ao=json', 'pods', '-Rf', file, '-l=app=web'])).json).toEqual(json);
});

test.concurrent('--as and --as-group decide what the API server allows', async (context) => {
  const box = await lab.sandbox(context);
  await box.service();
  const plan = (...flags) => direct('--as', 'alice', 'plan', '-n', box.namespace, ...flags);
  expect(await plan()).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('User "alice" cannot list'),
  });
  expect(await plan('--as-group', 'system:masters')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('web'),
  });
});

test.concurrent(
  'lists that are large enough for the API server to compress are read whole',
  async (context) => {
    const box = await lab.sandbox(context);
    const metadata = { annotations: { padding: 'x'.repeat(1000) } };
    await inParallel(range(600), 8, (index) => box.pod(`pod-${index}`, { metadata }));
    expect((await direct('pods', '-n', box.namespace, '-o', 'json')).json.pods).toHaveLength(600);
  },
);

test.concurrent('--request-timeout ends a list that hangs', async (context) => {
  const box = await lab.sandbox(context);
  box.proxy.inject(({ resource }) => resource === 'pods' && 'hang');
  expect(await box.cli(['explain', '--request-timeout=5s'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('did not answer for 5 s'),
  });
});

test.concurrent.for(['explain', 'plan', 'diff', 'release'])(
  '%s suggests a near Service, and only a near one',
  async (command, context) => {
    const box = await lab.sandbox(context);
    await Promise.all([box.service('checkout', { ours: {} }), box.start()]);
    await box.publishes([], 'checkout');
    expect(await box.cli([command, 'svc/chekcout'])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('Did you mean "checkout"?'),
    });
    expect(await box.cli([command, 'billing'])).toMatchObject({
      code: 1,
      stderr: expect.not.stringContaining('Did you mean'),
    });
  },
);

test.concurrent.for([
  [['explain'], 1],
  [['explain', 'web'], 1],
  [['diff'], 1],
  [['plan'], 1],
  [['pods'], 1],
  [['release'], 0],
])('%j says that a namespace does not exist', async ([args, code]) => {
  expect(await direct(...args, '-n', 'kube-sytsem')).toMatchObject({
    code,
    stderr: expect.stringContaining('Namespace "kube-sytsem" does not exist. Did you mean "kube-system"?'),
  });
});

test.concurrent(
  'a namespace that is empty, or that the caller may not read, is not called missing',
  async (context) => {
    const box = await lab.sandbox(context);
    const kubeconfig = await box.account('list pods,services');
    for (const result of [
      await box.cli(['explain']),
      await box.cli(['explain', '-n', 'nowhere'], { kubeconfig }),
    ])
      expect(result).toMatchObject({
        code: 0,
        stderr: expect.stringContaining('There is no Service in namespace'),
      });
  },
);

test.concurrent('bash completes commands, flags, choices, namespaces and Services', async (context) => {
  const box = await lab.sandbox(context);
  await Promise.all(['web', 'worker', 'api'].map((name) => box.service(name)));
  writeFileSync(join(lab.plane.folder, 'endpointer'), `#!/bin/sh\nexec '${process.execPath}' '${BIN}' "$@"`, {
    mode: 0o700,
  });
  const env = { PATH: `${lab.plane.folder}:${process.env.PATH}`, KUBECONFIG: lab.plane.kubeconfig };
  const script =
    'source <(endpointer completion bash); COMP_LINE=$1 COMP_POINT=${#1}; _endpointer; echo "${COMPREPLY[*]}"';
  const cases = {
    p: 'plan pods',
    'explain --stri': '--strict',
    'explain -o ': 'table json yaml sarif github',
    'run --scope=al': 'all',
    'completion z': 'zsh',
    'diff -n kube-s': 'kube-system',
    [`-n ${box.namespace} explain w`]: 'web worker',
    [`plan --namespace=${box.namespace} svc/a`]: 'svc/api',
    'explain -f ': '',
    'explain --context none ': '',
  };
  for (const [line, expected] of Object.entries(cases))
    expect((await succeed('bash', ['-c', script, '-', `endpointer ${line}`], { env })).trim(), line).toBe(
      expected,
    );
});
