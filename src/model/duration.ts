const MS_PER_UNIT: Readonly<Record<string, number>> = { ms: 1, s: 1_000, m: 60_000, h: 3_600_000 };

/** Parses a duration in Go's syntax, as Kubernetes' own flags do. Returns milliseconds, or undefined if it is malformed. */
export function parseDuration(text: string): number | undefined {
  const parts = [...text.matchAll(/(\d+(?:\.\d+)?)(ms|s|m|h)/gy)];
  if (text !== '0' && (text === '' || parts.map(([part]) => part).join('') !== text)) return undefined;
  return parts.reduce((total, [, amount, unit = '']) => total + Number(amount) * (MS_PER_UNIT[unit] ?? 0), 0);
}
