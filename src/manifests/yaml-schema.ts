// YAML as kubectl reads it: version 1.1, where `yes` is true.
import yaml from 'js-yaml';

const TRUE = /^(?:y|Y|yes|Yes|YES|true|True|TRUE|on|On|ON)$/;
const FALSE = /^(?:n|N|no|No|NO|false|False|FALSE|off|Off|OFF)$/;
const INTEGER = /^[-+]?(?:0b[01_]+|0o[0-7_]+|0x[\da-fA-F_]+|\d[\d_]*)$/;

function integer(text: string): number {
  const digits = text.replace(/^[-+]|_/g, '');
  return (text.startsWith('-') ? -1 : 1) * Number(digits.replace(/^0(?=[0-7]+$)/, '0o'));
}

function scalar(name: string, pattern: RegExp, construct: (text: string) => unknown): yaml.Type {
  return new yaml.Type(`tag:yaml.org,2002:${name}`, {
    kind: 'scalar',
    resolve: (text: string) => pattern.test(text),
    construct,
  });
}

export const SCHEMA = yaml.CORE_SCHEMA.extend({
  implicit: [
    scalar('bool', new RegExp(`${TRUE.source}|${FALSE.source}`), (text) => TRUE.test(text)),
    scalar('int', INTEGER, integer),
    scalar('merge', /^<<$/, (text) => text),
  ],
  // Any other tag is ignored.
  explicit: (['scalar', 'sequence', 'mapping'] as const).map(
    (kind) => new yaml.Type('', { kind, multi: true }),
  ),
});
