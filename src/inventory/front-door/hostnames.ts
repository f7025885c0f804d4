// Host names as the Gateway API matches them: `*.example.com` stands for any name that ends in `.example.com`.

/** The pattern '' covers every name. `name` may be a wildcard itself. */
export function covers(pattern: string, name: string): boolean {
  return pattern === '' || pattern === name || (pattern.startsWith('*.') && name.endsWith(pattern.slice(1)));
}

export function intersects(a: string, b: string): boolean {
  return covers(a, b) || covers(b, a);
}
