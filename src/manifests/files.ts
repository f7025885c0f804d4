import { createReadStream } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { messageOf, UserError } from '../runtime/errors.ts';

/** Over all inputs. A dump of 10,000 pods is about 70 MiB. */
export const MAX_INPUT_BYTES = 480 * 1024 * 1024;

export interface InputFile {
  readonly name: string;
  readonly text: string;
}

/** Reads `-f` arguments: files, folders, and `-` for standard input. */
export async function* readInputs(paths: readonly string[], recursive: boolean): AsyncGenerator<InputFile> {
  const files: string[] = [];
  for (const path of new Set(paths)) files.push(...(path === '-' ? [path] : await expand(path, recursive)));
  let stated = 0;
  for (const file of files)
    if (file !== '-') checkSize((stated += (await attempt(file, () => stat(file))).size), file);

  // Pipes state no size, so bytes are counted as they come too.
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
    // UTF-8, or what a byte order mark says: PowerShell's `>` writes UTF-16.
    yield { name, text: legacyHookDecode(Buffer.concat(chunks.splice(0))) };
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
    throw new UserError(`${path}: ${messageOf(error).replace(/^[A-Z]+: ([^,]+).*/s, '$1')}`);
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
  const files: string[] = [];
  for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) files.push(...(recursive ? await manifestsIn(path, true) : []));
    else if (/\.(?:ya?ml|json)$/.test(entry.name)) files.push(path);
  }
  return files;
}
