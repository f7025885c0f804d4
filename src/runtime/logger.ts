import winston from 'winston';
import { printable } from './text.ts';

export type LogLevel = 'error' | 'warn' | 'info' | 'debug';
export type Logger = Record<LogLevel, (message: string, fields?: Record<string, unknown>) => void>;

const textLine = winston.format.printf(({ timestamp, level, message, ...fields }) => {
  const pairs = Object.entries(fields).map(([key, value]) => ` ${key}=${JSON.stringify(value)}`);
  return printable(`${String(timestamp)} ${level.padEnd(5)} ${String(message)}${pairs.join('')}`);
});

export function createLogger(level: LogLevel, format: 'json' | 'text'): Logger {
  const logger = winston.createLogger({
    level,
    format: winston.format.combine(
      winston.format.timestamp(),
      format === 'json' ? winston.format.json() : textLine,
    ),
    transports: new winston.transports.Stream({ stream: process.stderr }),
  });
  // winston formats a line before it checks the level, which is too expensive for a debug line on every write.
  const at = (lineLevel: LogLevel): Logger[LogLevel] =>
    logger.isLevelEnabled(lineLevel)
      ? (message, fields) => void logger.log({ ...fields, level: lineLevel, message })
      : () => undefined;
  return { error: at('error'), warn: at('warn'), info: at('info'), debug: at('debug') };
}
