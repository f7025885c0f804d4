import { partitionPoint } from '../inventory/sorted.ts';

/** The line numbers of a text. They are counted when the first one is asked for. */
export class Lines {
  readonly #text: string;
  #breaks: number[] | undefined;
  /** Each document separator, and each of Helm's `# Source:` comments. */
  #marks: { line: number; template: string | undefined }[] | undefined;

  constructor(text: string) {
    this.#text = text;
  }

  at(offset: number): number {
    this.#breaks ??= Array.from(this.#text.matchAll(/\r?\n|\r/g), ({ index }) => index);
    return partitionPoint(this.#breaks, (at) => at < offset) + 1;
  }

  /** The parser opens a node ahead of the blank lines and comments that precede it. */
  firstWithContent(offset: number): number {
    const filler = /\s+|#.*/y;
    let end = (filler.lastIndex = offset);
    while (filler.test(this.#text)) end = filler.lastIndex;
    return this.at(end);
  }

  helmSourceAt(line: number): string | undefined {
    this.#marks ??= Array.from(this.#text.matchAll(/^(?:---|# Source: (.+))/gm), (match) => ({
      line: this.at(match.index),
      template: match[1]?.trim(),
    }));
    return this.#marks[partitionPoint(this.#marks, (mark) => mark.line <= line) - 1]?.template;
  }
}
