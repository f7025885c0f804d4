import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { cacheFolder } from '../../programs.ts';

/** A folder that `fill` makes once for these inputs. It replaces those made for other inputs, or left half made. */
export async function cached(name: string, inputs: unknown, fill: (folder: string) => Promise<unknown>) {
  const shelf = join(cacheFolder(), 'offline', name);
  const folder = join(shelf, createHash('sha256').update(JSON.stringify(inputs)).digest('hex').slice(0, 12));
  if (existsSync(folder)) return folder;
  console.error(`Making ${folder}`);
  mkdirSync(shelf, { recursive: true });
  for (const old of readdirSync(shelf)) rmSync(join(shelf, old), { recursive: true });
  const unfinished = mkdtempSync(join(shelf, 'unfinished-'));
  await fill(unfinished);
  renameSync(unfinished, folder);
  return folder;
}
