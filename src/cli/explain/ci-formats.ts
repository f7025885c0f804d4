// `explain` for CI systems: SARIF 2.1.0, and GitHub's workflow commands.
import { isAbsolute, normalize, sep } from 'node:path';
import { pathToFileURL } from 'node:url';
import packageJson from '../../../package.json' with { type: 'json' };
import { type Finding, fullTitleOf } from '../../diagnose/finding.ts';
import type { Inventory } from '../../inventory/inventory.ts';
import { referenceKey } from '../../inventory/model/references.ts';
import { printable } from '../../runtime/text.ts';

/** The file that a reviewer can open. For rendered input this is the template, so no line number is given. */
function placeOf({ subject }: Finding, inventory: Inventory): { path: string; line?: number } | undefined {
  const origin = inventory.originOf(subject);
  if (origin?.isGenerated) return origin.template === undefined ? undefined : { path: origin.template };
  return origin && { path: normalize(origin.file), line: origin.line };
}

function textOf({ subject, message, fix, template }: Finding): string {
  return `${fullTitleOf(subject)}${template ? ` (from ${template})` : ''}: ${message} Fix: ${fix}`;
}

/** `caveats` say what was not checked. */
export function sarif(
  findings: readonly Finding[],
  caveats: readonly string[],
  inventory: Inventory,
): object {
  const results = findings.map((finding) => {
    const { code, severity, subject } = finding;
    // GitHub refuses a whole upload if one result has no file, so a made-up path stands in.
    const place = placeOf(finding, inventory) ?? {
      path: ['kubernetes', subject.namespace, subject.kind, subject.name].filter(Boolean).join(sep),
    };
    const physicalLocation = {
      artifactLocation: { uri: uriOf(place.path) },
      region: { startLine: place.line ?? 1 },
    };
    const logicalLocations = [
      { name: subject.name, fullyQualifiedName: referenceKey(subject), kind: 'resource' },
    ];
    return {
      ruleId: code,
      level: severity,
      message: sarifMessage(textOf(finding)),
      locations: [{ physicalLocation, logicalLocations }],
    };
  });
  const rules = [...new Set(findings.map(({ code }) => code))].sort().map((id) => ({ id }));
  const toolExecutionNotifications = caveats.map((caveat) => ({
    level: 'note',
    message: sarifMessage(caveat),
  }));
  return {
    $schema: 'https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json',
    version: '2.1.0',
    runs: [
      {
        tool: { driver: { name: 'endpointer', version: packageJson.version, rules } },
        invocations: [{ executionSuccessful: true, toolExecutionNotifications }],
        results,
      },
    ],
  };
}

/** In SARIF, square brackets make a link and braces a placeholder. */
function sarifMessage(text: string): { text: string } {
  return { text: text.replace(/[[\]\\]/g, '\\$&').replace(/[{}]/g, '$&$&') };
}

function uriOf(path: string): string {
  return isAbsolute(path) ? pathToFileURL(path).href : path.split(sep).map(encodeURIComponent).join('/');
}

export function githubAnnotations(findings: readonly Finding[], inventory: Inventory): string[] {
  const escaped = (text: string, special: RegExp): string =>
    printable(text).replace(special, encodeURIComponent);
  return findings.map((finding) => {
    const place = placeOf(finding, inventory);
    const properties = Object.entries({ file: place?.path, line: place?.line, title: finding.code }).flatMap(
      ([name, value]) => (value === undefined ? [] : `${name}=${escaped(String(value), /[%:,]/g)}`),
    );
    const command = finding.severity === 'note' ? 'notice' : finding.severity;
    return `::${command} ${properties.join(',')}::${escaped(textOf(finding), /%/g)}`;
  });
}
