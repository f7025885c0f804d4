import { Argument, type Command } from 'commander';
import { print } from '../output.ts';

/** Each script calls `endpointer __complete` with the words up to the cursor, and offers files if that prints nothing. */
const SCRIPTS = {
  bash: `_endpointer() {
  local words
  # Not COMP_WORDS, which bash also splits at "=" and ":".
  read -ra words <<<"\${COMP_LINE:0:COMP_POINT}"
  [[ \${COMP_LINE:COMP_POINT-1:1} != ' ' ]] || words+=('')
  COMPREPLY=($(endpointer __complete "\${words[@]:1}" 2>/dev/null))
  COMPREPLY=("\${COMPREPLY[@]#*=}")
}
complete -o default -F _endpointer endpointer`,
  zsh: `#compdef endpointer
_endpointer() {
  local -a found=(\${(f)"$(endpointer __complete "\${(@Q)words[2,CURRENT]}" 2>/dev/null)"})
  if (( $#found )); then compadd -a found; else _files; fi
}
if [[ $funcstack[1] == _endpointer ]]; then _endpointer; else compdef _endpointer endpointer; fi`,
  fish: `function __endpointer_complete
  set -l current (commandline -ct)
  set -l found (endpointer __complete (commandline -opc)[2..] "$current" 2>/dev/null)
  if set -q found[1]; printf '%s\\n' $found; else; __fish_complete_path "$current"; end
end
complete -c endpointer -f -a '(__endpointer_complete)'`,
};

export function define(command: Command): void {
  command
    .description('print a completion script for your shell')
    .addArgument(new Argument('<shell>').choices(Object.keys(SCRIPTS)))
    .addHelpText('after', '\nTo use it: source <(endpointer completion bash)')
    .action((shell: keyof typeof SCRIPTS) => print(SCRIPTS[shell].split('\n')));
}
