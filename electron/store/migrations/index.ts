import { boxes } from './001-boxes.ts';
import { rules } from './002-rules.ts';
import { oneBroker } from './003-one-broker.ts';
import { launches } from './004-launches.ts';
import { order } from './005-order.ts';

/** Migration N takes a store from format N - 1 to format N. A released one never changes: add the next. */
export const MIGRATIONS: readonly string[] = [boxes, rules, oneBroker, launches, order];
