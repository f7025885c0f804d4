// A case is a title, an input for `explain`, the finding that it must give with a pattern for its message, and a list
// of all its further errors and warnings. A case without a finding must give none at all, not even a note.
import { BORROWING_CASES } from './borrowing.ts';
import { CALLER_CASES } from './callers.ts';
import { FRONT_DOOR_CASES } from './front-door.ts';
import { INPUT_CASES } from './inputs.ts';
import { LOOK_ALIKE_CASES } from './look-alikes.ts';
import { PATH_CASES } from './path.ts';
import { POD_CASES } from './pods.ts';
import { PUBLISHED_CASES } from './published.ts';
import { ROUTING_CASES } from './routing.ts';
import { SELECTOR_CASES } from './selectors.ts';

export const CASES = [
  ...POD_CASES,
  ...SELECTOR_CASES,
  ...PUBLISHED_CASES,
  ...CALLER_CASES,
  ...FRONT_DOOR_CASES,
  ...PATH_CASES,
  ...INPUT_CASES,
  ...LOOK_ALIKE_CASES,
  ...ROUTING_CASES,
  ...BORROWING_CASES,
];
