// Spellings that kubectl takes and commander does not.

const TAKES_VALUE =
  /^(?:-[ARwy]*[nofkl]|--(?:namespace|kubeconfig|context|output|filename|kustomize|resources|selector|as|as-group|as-uid|request-timeout))$/;

/** Moves the command before any flags, and splits `-f=FILE`, whose sign commander would leave in the value. */
export function normalised(given: readonly string[]): string[] {
  const words = given.flatMap((word, at) => {
    const parts = /^(-[ARwy]*[nofkl])=(.*)/s.exec(word);
    return parts && !TAKES_VALUE.test(given[at - 1] ?? '') ? parts.slice(1) : word;
  });
  const index = words.findIndex(
    (word, at) => !word.startsWith('-') && !TAKES_VALUE.test(words[at - 1] ?? ''),
  );
  return index > 0 ? [...words.slice(index, index + 1), ...words.toSpliced(index, 1)] : words;
}
