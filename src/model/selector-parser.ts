import { groupBy } from './group.ts';
import { formatRequirement, INTEGER, type Requirement, type Selector } from './selector.ts';

/** Terms are limited, because each is evaluated for every pod that changes in the namespace. */
const MAX_SELECTOR_TERMS = 100;

export class SelectorError extends Error {}

interface Token {
  /** '' at the end of the input. */
  readonly text: string;
  readonly column: number;
}

const TOKEN = /==|!=|[=!(),<>]|[^ \t\r\n=!(),<>]+/g;
const WORD = /^[^=!(),<>]/;
const NAME = /^[A-Za-z0-9](?:[\w.-]{0,61}[A-Za-z0-9])?$/;
const DNS_LABEL = /^[a-z0-9](?:[a-z0-9-]*[a-z0-9])?$/;

export function isDnsLabel(text: string): boolean {
  return text.length <= 63 && DNS_LABEL.test(text);
}

export function isDnsName(text: string): boolean {
  return text.length <= 253 && text.split('.').every((label) => DNS_LABEL.test(label));
}

export function isLabelValue(text: string): boolean {
  return text === '' || NAME.test(text);
}

export function isLabelKey(text: string): boolean {
  const slash = text.indexOf('/');
  return NAME.test(text.slice(slash + 1)) && (slash < 0 || isDnsName(text.slice(0, slash)));
}

/** Parses kubectl's selector syntax. An empty selector is refused: by accident it would match every pod. */
export function parseSelector(text: string): Selector {
  if (text.trim() === '') throw new SelectorError('the selector is empty');
  const selector = withoutRepeats(new Parser(text).selector());
  if (selector.length > MAX_SELECTOR_TERMS) {
    throw new SelectorError(
      `the selector has ${selector.length} different terms; the limit is ${MAX_SELECTOR_TERMS}`,
    );
  }
  return selector;
}

/** The values that are excluded for one key become one term. */
function withoutRepeats(selector: Selector): Selector {
  const groups = groupBy(selector, (term) =>
    term.operator === 'notin' ? `${term.key}!=` : formatRequirement(term),
  );
  return [...groups.values()].map((terms) => ({
    ...terms[0],
    values: [...new Set(terms.flatMap(({ values }) => values))],
  }));
}

class Parser {
  readonly #text: string;
  readonly #tokens: Token[];
  #position = 0;

  constructor(text: string) {
    this.#text = text;
    this.#tokens = [...text.matchAll(TOKEN)].map((match) => ({ text: match[0], column: match.index + 1 }));
  }

  selector(): Selector {
    const requirements = [this.#requirement()];
    while (this.#accept(',')) requirements.push(this.#requirement());
    if (this.#next.text !== '') this.#fail('"," or the end');
    return requirements;
  }

  #requirement(): Requirement {
    if (this.#accept('!')) return { key: this.#key(), operator: 'absent', values: [] };
    const key = this.#key();
    if (this.#accept('=') || this.#accept('==')) return { key, operator: 'in', values: [this.#value()] };
    if (this.#accept('!=')) return { key, operator: 'notin', values: [this.#value()] };
    if (this.#accept('in')) return { key, operator: 'in', values: this.#valueList() };
    if (this.#accept('notin')) return { key, operator: 'notin', values: this.#valueList() };
    if (this.#accept('>')) return { key, operator: 'gt', values: [this.#integer()] };
    if (this.#accept('<')) return { key, operator: 'lt', values: [this.#integer()] };
    if (this.#next.text !== '' && this.#next.text !== ',') this.#fail('one of =, !=, in, notin, > or <');
    return { key, operator: 'exists', values: [] };
  }

  #key(): string {
    return this.#take(isLabelKey, 'a label key');
  }

  #value(): string {
    if (!WORD.test(this.#next.text)) return '';
    return this.#take((text) => NAME.test(text), 'a label value');
  }

  #integer(): string {
    return this.#take((text) => INTEGER.test(text) && NAME.test(text), 'a whole number');
  }

  #valueList(): string[] {
    if (!this.#accept('(')) this.#fail('"("');
    const values = new Set([this.#value()]);
    while (this.#accept(',')) values.add(this.#value());
    if (!this.#accept(')')) this.#fail('"," or ")"');
    return [...values];
  }

  get #next(): Token {
    return this.#tokens[this.#position] ?? { text: '', column: this.#text.length + 1 };
  }

  #accept(text: string): boolean {
    if (this.#next.text !== text) return false;
    this.#position++;
    return true;
  }

  #take(isValid: (text: string) => boolean, expected: string): string {
    const { text } = this.#next;
    if (!isValid(text)) this.#fail(expected);
    this.#position++;
    return text;
  }

  #fail(expected: string): never {
    const { text, column } = this.#next;
    const found = text === '' ? 'the end' : JSON.stringify(text.slice(0, 80));
    const before = this.#text.slice(Math.max(0, column - 31), column - 1);
    const place = before === '' ? '' : `, after ${JSON.stringify(before)}`;
    throw new SelectorError(`expected ${expected} but found ${found} at column ${column}${place}`);
  }
}

/** Whether the text is `NAMESPACE/NAME`. */
export function isNamespacedName(text: string): boolean {
  const [namespace = '', name = '', ...rest] = text.split('/');
  return isDnsLabel(namespace) && isDnsName(name) && rest.length === 0;
}
