import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { run } from '../../hack/lab/process.ts';
import { program } from '../../hack/programs.ts';
import { render } from '../support/chart.ts';

const folder = mkdtempSync(join(tmpdir(), 'endpointer-'));
afterAll(() => rmSync(folder, { recursive: true }));

/** The metric, its value in health and in trouble, the minutes until the alert fires, and its further labels. */
const CASES = {
  EndpointerDrift: ['endpointer_drift_services', 0, 1, 5],
  EndpointerNoLeader: ['endpointer_leader', 1, 0, 1],
  EndpointerBehind: ['endpointer_oldest_unsynced_seconds', 60, 61, 2],
  EndpointerWritesFailing: ['endpointer_failing_services', 0, 1, 2],
  EndpointerOtherWriter: ['endpointer_contended_services', 0, 1, 5],
  EndpointerServiceDegraded: ['endpointer_degraded_services', 0, 1, 5, { reason: 'InvalidAnnotation' }],
  EndpointerNamespaceFailing: ['endpointer_failing_namespaces', 0, 1, 2],
  EndpointerWatchFailing: ['endpointer_watch_failing_seconds', 60, 61, 0],
};

const groupsWith = async (...values) =>
  (await render('monitoring.prometheusRule=true', ...values)).find(({ kind }) => kind === 'PrometheusRule')
    .spec.groups;
const INSTALLS = { writing: await groupsWith(), dry: await groupsWith('dryRun=true') };

function seriesOf(metric, labels, values) {
  const pairs = Object.entries({ job: 'endpointer', ...labels }).map(([key, value]) => `${key}="${value}"`);
  return { series: `${metric}{${pairs}}`, values };
}

/** Ten minutes of health and then trouble, beside another install that is the other way round. */
function unitTest({ alert, labels, annotations }) {
  const [metric, well, ill, minutes, more] = CASES[alert];
  const at = (time, exp_alerts) => ({ alertname: alert, eval_time: `${time}m`, exp_alerts });
  return {
    interval: '1m',
    input_series: [
      seriesOf(metric, { namespace: 'default', ...more }, `${well}+0x9 ${ill}+0x9`),
      seriesOf(metric, { namespace: 'other', ...more }, `${ill}+0x9 ${well}+0x9`),
    ],
    alert_rule_test: [
      at(9, []),
      at(9 + minutes, []),
      at(10 + minutes, [{ exp_labels: { ...labels, ...more }, exp_annotations: annotations }]),
    ],
  };
}

/** A series about a Service has that Service's namespace. The alert names the Service, and does not fire twice. */
function serviceTest({ alert, labels, annotations }, reason, minutes, named) {
  const service = { namespace: 'shop', service: 'web' };
  const exp_alerts = [{ exp_labels: { ...labels, ...service, ...named }, exp_annotations: annotations }];
  return {
    interval: '1m',
    input_series: [
      seriesOf('endpointer_service_degraded', { ...service, reason }, '0+0x9 1+0x9'),
      seriesOf('endpointer_service_degraded', { ...service, reason, job: 'other' }, '1+0x9 0+0x9'),
      seriesOf(
        'endpointer_degraded_services',
        { namespace: 'default', reason: 'InvalidAnnotation' },
        `0+0x9 ${named ? 1 : 0}+0x9`,
      ),
    ],
    alert_rule_test: [
      { alertname: alert, eval_time: `${9 + minutes}m`, exp_alerts: [] },
      { alertname: alert, eval_time: `${10 + minutes}m`, exp_alerts },
    ],
  };
}

function testsOf(rule) {
  if (rule.alert === 'EndpointerNoReadyBackend') return [serviceTest(rule, 'NoReadyBackend', 2)];
  if (rule.alert !== 'EndpointerServiceDegraded') return [unitTest(rule)];
  return [unitTest(rule), serviceTest(rule, 'InvalidAnnotation', 5, { reason: 'InvalidAnnotation' })];
}

test('each case has an alert', () => {
  const alerts = Object.values(INSTALLS).flatMap(([{ rules }]) => rules.map(({ alert }) => alert));
  expect(new Set(alerts)).toEqual(new Set([...Object.keys(CASES), 'EndpointerNoReadyBackend']));
});

test.for(Object.keys(INSTALLS))(
  "promtool passes a %s install's rules, and each fires when it should",
  async (name) => {
    const groups = INSTALLS[name];
    const [rules, tests] = ['rules', 'tests'].map((kind) => join(folder, `${name}-${kind}.json`));
    writeFileSync(rules, JSON.stringify({ groups }));
    writeFileSync(tests, JSON.stringify({ rule_files: [rules], tests: groups[0].rules.flatMap(testsOf) }));
    for (const args of [
      ['check', 'rules', rules],
      ['test', 'rules', tests],
    ]) {
      const { code, stdout, stderr } = await run(await program('promtool'), args);
      expect(code, stdout + stderr).toBe(0);
    }
  },
);
