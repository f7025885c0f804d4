// Bundles the CLI into dist/, with one chunk for each command.
import { chmod, rm, writeFile } from 'node:fs/promises';
import { isBuiltin } from 'node:module';
import { build } from 'esbuild';
import { noticesFor } from './notices.js';

/**
 * `import` evaluates every export of a built-in module, and `require` only those in use. For `node:http` alone the
 * difference is a WebSocket client of 7 MiB.
 */
const requiringBuiltIns = {
  name: 'requiring-built-ins',
  setup(bundle) {
    bundle.onResolve({ filter: /^[\w:/]+$/ }, ({ path, kind }) =>
      kind === 'import-statement' && isBuiltin(path) ? { path, namespace: 'built-in' } : undefined,
    );
    bundle.onLoad({ filter: /./, namespace: 'built-in' }, ({ path }) => ({
      contents: `module.exports = require('${path}');`,
    }));
  },
};

await rm('dist', { recursive: true, force: true });
const { metafile } = await build({
  metafile: true,
  entryPoints: { endpointer: 'src/cli/main.ts' },
  outdir: 'dist',
  outExtension: { '.js': '.mjs' },
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20.19',
  minifyWhitespace: true,
  minifySyntax: true,
  legalComments: 'none',
  // Some libraries print when a server misbehaves. That would let a tenant's server flood the log.
  pure: ['console.error', 'console.log', 'console.trace', 'console.warn'],
  // The CommonJS dependencies load Node's built-in modules with `require`.
  banner: {
    js: "#!/usr/bin/env node\nimport { createRequire as makeRequire } from 'node:module'; const require = makeRequire(import.meta.url);",
  },
  // The default entry of jsonc-parser is a UMD module, which cannot be bundled.
  alias: { 'jsonc-parser': 'jsonc-parser/lib/esm/main.js' },
  plugins: [requiringBuiltIns],
  logLevel: 'warning',
});
await writeFile('dist/THIRD_PARTY_NOTICES', await noticesFor(metafile));
await chmod('dist/endpointer.mjs', 0o755);
