import { complain, runCommand } from './program.ts';

// EPIPE means that the reader has closed the pipe, as `head` does. The exit code was set before printing, and stands.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') complain(`cannot write the output: ${error.message}`);
  process.exit(error.code === 'EPIPE' ? process.exitCode : 2);
});

// A controller must keep running if its log is closed, and there is nowhere left to report that error.
process.stderr.on('error', () => undefined);

// After a failure, the process exits without waiting for the requests that are still in flight.
if (!(await runCommand(process.argv.slice(2)))) process.stderr.write('', () => process.exit(2));
