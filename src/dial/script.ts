// The script that runs in the client's pod, and how its output is read. It needs only BusyBox.
import { canonicalIp, type Family } from '../model/ip.ts';
import { ACCEPTED, type Answer, type Outcome, REFUSED, untried } from './outcome.ts';

/** A function of the script, and its two arguments. */
export type Task = readonly ['lookup' | 'connect', string, string];

const CONNECT_SECONDS = 4;
/** nslookup gives up by itself after 5 s. */
const LOOKUP_SECONDS = 7;

/**
 * All tasks run at once, and each prints one line: its index, its exit code and its output. Their words come as arguments,
 * so the shell never reads them as code. telnet is used because its messages are the same in every build of BusyBox,
 * and with no input it sends nothing.
 */
const SCRIPT = `set -f
domain=cluster.local
for word in $(grep ^search /etc/resolv.conf); do
  case $word in svc.*) domain=\${word#svc.}; break ;; esac
done
lookup() { timeout ${LOOKUP_SECONDS} nslookup "-type=$2" "$1.\${domain%.}."; }
connect() { timeout ${CONNECT_SECONDS} telnet "$1" "$2"; }
index=0
while [ $# -gt 0 ]; do
  (
    output=$("$1" "$2" "$3" </dev/null 2>&1)
    code=$?
    echo "task $index $code $(printf %s "$output" | tr -c ' -~' ' ' | head -c 800)"
  ) &
  index=$((index + 1))
  shift 3
done
wait`;

export function lookup(name: string, family: Family): Task {
  return ['lookup', name, family === 'IPv4' ? 'a' : 'aaaa'];
}

export function connect(ip: string, port: number): Task {
  return ['connect', ip, String(port)];
}

/** The kubelet replaces `$(NAME)` in a command by a variable's value, so a dollar in an argument is doubled. */
export function commandFor(tasks: readonly Task[]): string[] {
  return ['sh', '-c', SCRIPT, 'sh', ...tasks.flat().map((word) => word.replaceAll('$', () => '$$'))];
}

export interface Report {
  readonly code: number;
  readonly output: string;
}

/** The report of each task that has ended, by its index. */
export function reportsIn(log: string): Map<number, Report> {
  const lines = [...log.matchAll(/^task (\d+) (\d+) (.*)$/gm)];
  return new Map(
    lines.map(([, index, code, output = '']) => [
      Number(index),
      { code: Number(code), output: output.trim() },
    ]),
  );
}

/** BusyBox's `timeout` lets the signal end the program. That of GNU exits with 124. */
const hasTimedOut = ({ code }: Report): boolean => code === 143 || code === 124;

const unusable = ({ output }: Report): ReturnType<typeof untried> =>
  untried(`the image must have BusyBox's telnet and nslookup, and it printed "${output}"`);

export function outcomeIn(report: Report): Outcome {
  if (report.output.includes('Connected to')) return ACCEPTED;
  if (hasTimedOut(report)) return { is: 'no-answer', why: `no answer came in ${CONNECT_SECONDS} s` };
  const cause = /connect to remote host[^:]*(?:\([\da-f.:]+\))?: ([A-Z].*)/.exec(report.output)?.[1];
  if (!cause) return unusable(report);
  return cause === 'Connection refused' ? REFUSED : { is: 'no-answer', why: cause.toLowerCase() };
}

export function answerIn(report: Report): Answer {
  const { output } = report;
  const ips = [...output.matchAll(/Name:\s+\S+\s+Address:\s+(\S+)/g)]
    .map(([, ip = '']) => canonicalIp(ip))
    .filter(Boolean);
  if (ips.length > 0) return { is: 'resolved', ips };
  const server = /Server:\s+(\S+)/.exec(output)?.[1];
  if (hasTimedOut(report) || /no servers could be reached|Connection refused|unreachable/.test(output))
    return { is: 'no-answer', why: 'the DNS server does not answer' };
  const refusal = /can't find \S+ (No answer|[A-Z]+)/.exec(output)?.[1] ?? 'no address';
  return server ? { is: 'no-such-name', why: `the DNS server ${server} says: ${refusal}` } : unusable(report);
}
