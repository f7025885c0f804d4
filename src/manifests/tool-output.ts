// Blanks out what tools print around their manifests. The lines stay, so that line numbers remain true.

const blank = (text: string): string => text.replace(/[^\r\n]+/g, '');

/** `namespace` is that of a Helm release, which its objects need not name. */
export function withoutToolOutput(text: string): { text: string; namespace: string | undefined } {
  const release = withoutReleaseReport(text);
  return release ?? { text: withoutContainerLogs(withoutPreamble(text)), namespace: undefined };
}

/** Handles the output of `helm install --dry-run`, `helm upgrade --dry-run` and `helm get all`. */
function withoutReleaseReport(text: string): { text: string; namespace: string } | undefined {
  const namespace = /^NAMESPACE: (\S+)\r?\nSTATUS: /m.exec(text)?.[1];
  const manifest = namespace ? text.search(/^MANIFEST:\r?$/m) : -1;
  if (!namespace || manifest < 0) return undefined;
  const hooks = text.slice(0, manifest).search(/^HOOKS:\r?$/m);
  const notes = text.slice(manifest).search(/^NOTES:\r?$/m);
  const [start, end] = [hooks < 0 ? manifest : hooks, notes < 0 ? text.length : manifest + notes];
  const body = text.slice(start, end).replace(/^(?:HOOKS|MANIFEST):/gm, '');
  return { text: blank(text.slice(0, start)) + body, namespace };
}

/** Handles what Helm prints while it fetches a chart or its dependencies. */
function withoutPreamble(text: string): string {
  const end = text.search(/^---/m);
  const preamble = text.slice(0, Math.max(0, end));
  const isHelms = /^Pulled: /m.test(preamble) || /^---\r?\n# Source: /.test(text.slice(end, end + 20));
  return isHelms && !/\b(?:kind|apiVersion)["']?:/.test(preamble)
    ? blank(preamble) + text.slice(preamble.length)
    : text;
}

/** Handles `kubectl cluster-info dump`. A log may lack its last line break, and a dump may be cut short. */
function withoutContainerLogs(text: string): string {
  return text.replace(
    /^==== START logs for container [^]*?(?:==== END logs for container .*|(?![^]))/gm,
    blank,
  );
}
