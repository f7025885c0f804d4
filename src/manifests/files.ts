import { execFile } from 'node:child_process';
import { createReadStream, existsSync } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { getSystemErrorMap, promisify } from 'node:util';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { messageOf, UserError } from '../runtime/errors.ts';

/** The limit applies to all inputs together. A dump of 10,000 pods is about 70 MiB. */
export const MAX_INPUT_BYTES = 480 * 1024 * 1024;

export const KUSTOMIZATION_FILES = ['kustomization.yaml', 'kustomization.yml', 'Kustomization'];
const OTHER_TOOLS_FOLDERS = ['.git', 'node_modules'];

export interface Inputs {
  /** The values of `-f`: files, folders, and `-` for standard input. */
  readonly paths: readonly string[];
  readonly recursive: boolean;
  /** The folder of `-k`. */
  readonly kustomize?: string | undefined;
  readonly enableHelm?: boolean | undefined;
}

export interface InputFile {
  readonly name: string;
  readonly text: string;
  /** A file that was only found in a folder need not be a manifest. */
  readonly source: 'named' | 'folder' | 'generated';
  /** The kustomization that the whole text was rendered from. */
  readonly template?: string | undefined;
}

export async function* readInputs({
  paths,
  recursive,
  kustomize,
  enableHelm,
}: Inputs): AsyncGenerator<InputFile> {
  let files: string[] = [];
  for (const path of new Set(paths))
    files = files.concat(path === '-' ? path : await expand(path, recursive));
  let stated = 0;
  for (const file of files)
    if (file !== '-') checkSize((stated += (await attempt(file, () => stat(file))).size), file);

  // A pipe has no size to check in advance, so bytes are also counted as they arrive.
  let total = 0;
  for (const file of files) {
    const name = file === '-' ? 'standard input' : file;
    const chunks: Buffer[] = [];
    await attempt(name, async () => {
      for await (const chunk of (file === '-'
        ? process.stdin
        : createReadStream(file)) as AsyncIterable<Buffer>) {
        checkSize((total += chunk.length), name);
        chunks.push(chunk);
      }
    });
    const source = file === '-' ? 'generated' : paths.includes(file) ? 'named' : 'folder';
    // The text is UTF-8 unless a byte order mark says otherwise. PowerShell's `>` writes UTF-16.
    yield { name, source, text: legacyHookDecode(Buffer.concat(chunks.splice(0))) };
  }
  if (kustomize !== undefined)
    yield await kustomized(kustomize, enableHelm ? ['--enable-helm'] : [], MAX_INPUT_BYTES - total);
}

async function kustomized(folder: string, flags: readonly string[], maxBuffer: number): Promise<InputFile> {
  const name = `kubectl kustomize ${folder}`;
  try {
    const { stdout } = await promisify(execFile)('kubectl', ['kustomize', ...flags, '--', folder], {
      maxBuffer,
    });
    const template = KUSTOMIZATION_FILES.map((file) => join(folder, file)).find(existsSync);
    return { name, source: 'generated', text: stdout, template };
  } catch (error) {
    const { code, stderr } = error as { code?: string | number; stderr?: string };
    if (code === 'ENOENT')
      throw new UserError(
        '-k needs kubectl on the PATH. Without it, pipe the output of `kustomize build` to -f -',
      );
    if (code === 'ERR_CHILD_PROCESS_STDIO_MAXBUFFER') checkSize(Infinity, name);
    throw new UserError(`${name}: ${stderr?.trim().replace(/^error: /m, '') || messageOf(error)}`);
  }
}

function checkSize(bytes: number, name: string): void {
  if (bytes > MAX_INPUT_BYTES)
    throw new UserError(`${name}: the input is over the limit of ${MAX_INPUT_BYTES / 2 ** 20} MiB`);
}

async function attempt<T>(path: string, action: () => Promise<T>): Promise<T> {
  try {
    return await action();
  } catch (error) {
    if (error instanceof UserError) throw error;
    const [, cause = messageOf(error)] =
      getSystemErrorMap().get((error as NodeJS.ErrnoException).errno ?? 0) ?? [];
    throw new UserError(`${path}: ${cause}`);
  }
}

async function expand(path: string, recursive: boolean): Promise<string[]> {
  if (!(await attempt(path, () => stat(path))).isDirectory()) return [path];
  const files = await manifestsIn(path, recursive);
  if (files.length > 0) return files;
  throw new UserError(
    `${path} has no .yaml, .yml or .json file${recursive ? '' : '; -R looks in its subfolders'}`,
  );
}

async function manifestsIn(folder: string, recursive: boolean): Promise<string[]> {
  const entries = await attempt(folder, () => readdir(folder, { withFileTypes: true }));
  if (['Chart.yaml', 'templates'].every((wanted) => entries.some(({ name }) => name === wanted)))
    throw new UserError(
      `${folder} is a Helm chart; render it first, as in: helm template ${folder} | endpointer explain -f -`,
    );
  const files: string[][] = [];
  for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
    const path = join(folder, entry.name);
    if (!entry.isDirectory()) {
      if (/\.(?:ya?ml|json)$|^Kustomization$/.test(entry.name)) files.push([path]);
    } else if (recursive && !OTHER_TOOLS_FOLDERS.includes(entry.name))
      files.push(await manifestsIn(path, true));
  }
  return files.flat();
}
