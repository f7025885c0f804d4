import { type Command, Option } from 'commander';
import { FINDING_CODES } from '../../diagnose/checks/index.ts';
import { examine, EXPLAIN_NEEDS, type Question } from '../../diagnose/examine.ts';
import type { Finding } from '../../diagnose/finding.ts';
import { visibleKindsOf } from '../../diagnose/publication.ts';
import { allFindings } from '../../diagnose/run-checks.ts';
import { type Target, targetOf } from '../../diagnose/targets.ts';
import { parseClient } from '../../inventory/path/client.ts';
import type { Selector } from '../../model/selector.ts';
import { UserError } from '../../runtime/errors.ts';
import { printable } from '../../runtime/text.ts';
import { agrees } from '../consent.ts';
import { githubAnnotations, sarif } from '../explain/ci-formats.ts';
import { allClear, details, overview, tally } from '../explain/text.ts';
import { type Format, labelSelector, outputOption, refuse } from '../flags.ts';
import { addPlanningInputFlags, type InputFlags, openInput } from '../input.ts';
import { print, printData, remark, show, styled } from '../output.ts';
import { remarkOnInput, remarkOnPolling, remarkOnSteps, remarkOnUnknownController } from '../remarks.ts';

interface Flags extends InputFlags {
  readonly output: Format | 'sarif' | 'github';
  readonly selector?: Selector;
  readonly strict?: boolean;
  readonly ignore?: readonly string[];
  readonly from?: string;
  readonly connect?: boolean;
  readonly image?: string;
  readonly yes?: boolean;
}

const DEFAULT_IMAGE = 'busybox:1.37';

const EXAMPLES = `
Examples:
  endpointer explain web -n shop                     why does this Service get no traffic?
  endpointer explain https://shop.example.com/cart   why does this URL fail?
  endpointer explain api --from deploy/web           why can't this client reach it?
  endpointer explain api --connect                   does anything listen there?
  helm template . | endpointer explain -f -          will these manifests work?`;

export function define(command: Command): void {
  command
    .addHelpText('after', EXAMPLES)
    .description("follow a request's path from caller to pod, and say what is wrong")
    .argument(
      '[target...]',
      "a Service's name or DNS name, a URL, or TYPE/NAME such as ing/shop or deploy/web; default: check all, and print only the problems",
    )
    .option('-l, --selector <selector>', 'the Services with these labels', labelSelector)
    .option(
      '--from <client>',
      "check this client's way to the Service: [NAMESPACE/]TYPE/NAME, such as pod/web-0, or an IP",
    )
    .addOption(
      new Option(
        '--connect',
        'open real connections to a few backends; with --from, also from inside that client',
      ).conflicts(['filename', 'kustomize']),
    )
    .option(
      '--image <image>',
      `with --connect --from, the BusyBox image to run in the client; default: ${DEFAULT_IMAGE}`,
    )
    .option('-y, --yes', 'with --connect --from, add the container to the client without asking')
    .option('--strict', 'exit 1 on warnings too')
    .option('--ignore <code>', 'drop findings with this code; repeatable', findingCodes)
    .addOption(outputOption('output format', 'sarif', 'github'));
  addPlanningInputFlags(command).action(explain);
}

function findingCodes(text: string, previous: readonly string[] = []): string[] {
  const codes = text.split(',');
  const isKnown = (code: string): boolean => FINDING_CODES.includes(code);
  return codes.every(isKnown) ? [...previous, ...codes] : refuse(`one of ${FINDING_CODES.join(', ')}`);
}

function questionOf(words: readonly string[], flags: Flags): Question {
  const { selector, from, connect, image, yes } = flags;
  if (selector && words.length > 0) throw new UserError('give either targets or -l, not both');
  const targets: Target[] = selector ? [{ is: 'labels', selector }] : words.map(targetOf);
  if (connect && targets.length === 0)
    throw new UserError('--connect needs a target, such as the name of a Service');
  if (image !== undefined && !(connect && from)) throw new UserError('--image needs --connect and --from');
  const container = {
    image: image ?? DEFAULT_IMAGE,
    agrees: async (question: string) => yes === true || agrees(printable(question), 'no container was added'),
    onProgress: remark,
  };
  return {
    targets,
    client: from === undefined ? undefined : parseClient(from),
    connect: connect ? container : undefined,
  };
}

async function explain(words: string[], flags: Flags): Promise<void> {
  const { output } = flags;
  const question = questionOf(words, flags);
  const { targets } = question;
  const namespaces = targets.map((target) => (target.is === 'service' ? target.namespace : undefined));
  const input = await openInput(flags, EXPLAIN_NEEDS, { standIns: true, namespaces });
  const found = await examine(input, question);
  await remarkOnInput(input, found.misses, input.cluster !== undefined && targets.length === 0);
  remarkOnPolling(input, found.services);
  const mayBeDown = remarkOnUnknownController(input, found.services);
  const hasOpenSteps = remarkOnSteps(found.services);
  const { inventory, unchecked } = input;
  const counts = ({ code }: Finding): boolean => !flags.ignore?.includes(code);
  const services = found.services.map((report) => ({
    ...report,
    // Without a target, only some of the Events have been read.
    history: targets.length > 0 ? report.history : [],
    findings: report.findings.filter(counts),
  }));
  const explanation = { services, others: found.others.filter(counts) };
  const findings = allFindings(explanation);
  if (findings.some(({ severity }) => severity === 'error' || (flags.strict && severity === 'warning')))
    process.exitCode = 1;

  const missing = inventory.gaps.labels('forbidden', 'failed');
  const notInstalled = inventory.gaps.labels('not-installed');
  const visibleKinds = visibleKindsOf(inventory);
  const isUncompared =
    inventory.offline &&
    services.some(
      ({ managed, namespace }) =>
        managed &&
        (inventory.hasRealPods || inventory.holdsAll('services', namespace)) &&
        visibleKinds(namespace).length === 0,
    );
  const caveats = [
    ...(notInstalled.length > 0 ? [`Not installed, so not checked: ${notInstalled.join(', ')}.`] : []),
    ...(isUncompared ? ['The input holds no published endpoints to compare with its pods.'] : []),
  ];
  const caveatLines = caveats.map((caveat) => show(styled('dim', caveat)));
  switch (output) {
    case 'json':
    case 'yaml':
      return printData({ services, findings, missing, notInstalled, unchecked }, output);
    case 'sarif':
      return printData(
        sarif(
          findings,
          [...missing.map((kind) => `Could not read ${kind}.`), ...unchecked, ...caveats],
          inventory,
        ),
        'json',
      );
    case 'github':
      return print([
        ...githubAnnotations(findings, inventory),
        ...caveatLines,
        tally(services.length, findings),
      ]);
    case 'table': {
      if (targets.length === 0)
        return print([...overview(explanation), ...caveatLines, tally(services.length, findings)]);
      const isPartial = missing.length + unchecked.length > 0 || isUncompared || mayBeDown || hasOpenSteps;
      const lines = details(explanation, allClear(isPartial, flags, inventory.offline));
      if (lines.length > 0) print([...lines, ...caveatLines]);
    }
  }
}
