import { loadAll } from 'js-yaml';
import { succeed } from '../../hack/lab/process.ts';
import { program } from '../../hack/programs.ts';

export const CHART = 'charts/endpointer';
export const SHOP_CHART = 'test/support/shop-chart';
export const REPLACE_STOCK = ['scope=all', 'stockControllersAreOff=true'];

export const set = (values) => values.map((value) => `--set=${value}`);

export async function renderWith(helm, chart, values, flags = []) {
  const args = [
    'template',
    'endpointer',
    chart,
    '--kubeconfig=/dev/null',
    '--namespace=default',
    ...set(values),
    ...flags,
  ];
  return loadAll(await succeed(await program(helm), args)).filter(Boolean);
}

export const render = (...values) => renderWith('helm', CHART, values);

export const podOf = (objects) => objects.find(({ kind }) => kind === 'Deployment').spec.template.spec;
