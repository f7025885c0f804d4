// The licence notices of the packages whose code is in the bundle.
import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';

/** Throws for a package that has no licence text, so that none ships without its notice. */
export async function noticesFor(metafile) {
  const bundled = Object.values(metafile.outputs).flatMap(({ inputs }) => Object.keys(inputs));
  const folders = new Set(bundled.flatMap((path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []));
  const notices = await Promise.all([...folders].sort().map(noticeOf));
  return `This bundle holds code from the following packages.\n\n${notices.join('\n')}`;
}

async function noticeOf(folder) {
  const { name, version } = JSON.parse(await readFile(join(folder, 'package.json'), 'utf8'));
  const files = (await readdir(folder)).filter((file) => /^(licen[cs]e|notice)/i.test(file)).sort();
  const read = (file) => readFile(join(folder, file), 'utf8');
  const texts = await Promise.all(files.map(read));
  // Some packages have their licence only as the last section of their README.
  if (texts.length === 0) texts.push(/^#+ licen[cs]e\n(.*copyright.*)/ims.exec(await read('README.md'))?.[1]);
  if (!texts[0]) throw new Error(`${name} is bundled, but has no licence text`);
  return `===== ${name} ${version}\n\n${texts.map((text) => `${text.trim()}\n`).join('\n')}`;
}
