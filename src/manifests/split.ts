/** A stretch of a file that holds one YAML or JSON document. */
export interface Span {
  readonly start: number;
  readonly end: number;
}

/** Splits as kubectl does: at lines that start with `---`, and between JSON objects that follow one another. */
export function* splitDocuments(text: string): Generator<Span> {
  let start = 0;
  for (const separator of text.matchAll(/^(?:---|\.\.\.)(?=\s|$)|^%(?:YAML|TAG) .*/gm)) {
    yield* splitJson(text, { start, end: separator.index });
    start = separator.index + separator[0].length;
  }
  yield* splitJson(text, { start, end: text.length });
}

function* splitJson(text: string, span: Span): Generator<Span> {
  const objectStart = /\s*\{\s*["}]/y;
  const startsObject = (position: number): boolean => {
    objectStart.lastIndex = position;
    return objectStart.test(text) && objectStart.lastIndex <= span.end;
  };
  let { start } = span;
  while (startsObject(start)) {
    const end = endOfObject(text, start, span.end);
    if (!startsObject(end)) break;
    yield { start, end };
    start = end;
  }
  yield { start, end: span.end };
}

function endOfObject(text: string, start: number, limit: number): number {
  let depth = 0;
  let inString = false;
  for (let position = start; position < limit; position++) {
    const character = text[position];
    if (character === '"') inString = !inString;
    else if (inString) position += character === '\\' ? 1 : 0;
    else if (character === '{') depth++;
    else if (character === '}' && --depth === 0) return position + 1;
  }
  return limit;
}
