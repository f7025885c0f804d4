// All terminal output passes through this file, which escapes the control characters in text from users or servers.
import { dump } from 'js-yaml';
import picocolors from 'picocolors';
import stringWidth from 'string-width';
import { printable } from '../runtime/text.ts';
import { clearProgress } from './progress.ts';

export type Style = 'bold' | 'dim' | 'red' | 'green' | 'yellow' | 'cyan';
export type Cell = string | { readonly text: string; readonly style: Style | undefined };

export interface Tree {
  readonly label: string;
  readonly children?: readonly Tree[];
}

const colours = picocolors.createColors(process.stdout.isTTY === true && !process.env['NO_COLOR']);

/** Makes a cell safe, and colours it. */
export function show(cell: Cell): string {
  if (typeof cell === 'string') return printable(cell);
  return cell.style ? colours[cell.style](printable(cell.text)) : printable(cell.text);
}

export function styled(style: Style | undefined, text: string): Cell {
  return { text, style };
}

/** Lines of aligned columns. A column that is empty throughout is left out. */
export function columns(rows: readonly (readonly Cell[])[]): string[] {
  const widthOf = (cell: Cell): number => stringWidth(printable(typeof cell === 'string' ? cell : cell.text));
  const widths: number[] = [];
  for (const row of rows)
    row.forEach((cell, index) => (widths[index] = Math.max(widths[index] ?? 0, widthOf(cell))));
  const padded = (cell: Cell, index: number): string => {
    const width = widths[index] ?? 0;
    return width === 0 ? '' : show(cell) + ' '.repeat(width - widthOf(cell) + 2);
  };
  return rows.map((row) => row.map(padded).join('').trimEnd());
}

export function table(headings: readonly string[], rows: readonly (readonly Cell[])[]): string[] {
  const isUsed = (index: number): boolean => rows.some((row) => row[index]);
  return columns([headings.map((heading, index) => (isUsed(index) ? styled('bold', heading) : '')), ...rows]);
}

/** Labels must have passed through `show` or `columns`. */
export function tree({ label, children = [] }: Tree): string[] {
  const branches = children.flatMap((child, index) => {
    const [first, rest] = index === children.length - 1 ? ['└─ ', '   '] : ['├─ ', '│  '];
    return tree(child).map((line, at) => (at === 0 ? first : rest) + line);
  });
  return [label, ...branches];
}

/** Lines must have passed through `show` or `columns`. */
export function print(lines: readonly string[]): void {
  clearProgress();
  if (lines.length > 0) process.stdout.write(`${lines.join('\n')}\n`);
}

/** With `streaming`, each value is one line of JSON or one YAML document. */
export function printData(value: unknown, format: 'json' | 'yaml', streaming = false): void {
  const text =
    format === 'json'
      ? JSON.stringify(value, undefined, streaming ? undefined : 2)
      : (streaming ? '---\n' : '') +
        dump(value, { noRefs: true, skipInvalid: true, lineWidth: -1 }).trimEnd();
  print(text.split('\n').map(printable));
}

export function remark(message: string): void {
  clearProgress();
  process.stderr.write(`${printable(message)}\n`);
}
