import { range } from '../../hack/lab/process.ts';
import { sceneOf } from './host-scene.ts';

const OBSERVATIONS = {
  P: { outcome: 'primary' },
  r: { outcome: 'not-primary', detail: 'is a replica' },
  x: { outcome: 'unreachable', detail: 'wrong password' },
};

/**
 * `P` is a primary, `r` a replica and `x` unreachable; `-` has not been asked yet. A digit is a timeline, `*` marks an
 * answer that is new, and `?` one whose latest question went unanswered.
 */
export function roleResult(word) {
  if (word === '-') return undefined;
  const timeline = Number(/\d+/.exec(word)?.[0]) || undefined;
  const observation = { ...OBSERVATIONS[word[0]], timeline };
  return {
    observation,
    isSilent: /[x?]/.test(word),
    silence: 'connection refused',
    isSettled: !word.includes('*'),
  };
}

export const namedBy = (host, isSettled = true) => ({
  observation: { outcome: 'names', detail: host },
  isSilent: false,
  isSettled,
});

/** Pods db-0, db-1 and so on, at 10.0.0.1 and upwards. */
export function databaseScene(ours, count = 3, settings = {}) {
  const scene = sceneOf({ selector: 'app=web', ...ours }, undefined, settings);
  for (const n of range(count)) scene.pod(`db-${n}`, { spec: { hostname: `db-${n}`, subdomain: 'db' } });
  /** Takes one word for each pod. */
  scene.says = (words) => {
    words.split(' ').forEach((word, n) => scene.answer('roles', `10.0.0.${n + 1} `, roleResult(word)));
    return scene;
  };
  scene.reasons = () =>
    scene
      .assess()
      .warnings.map(({ reason }) => reason)
      .sort()
      .join(' ');
  return scene;
}
