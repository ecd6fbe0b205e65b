import * as v from 'valibot';
import { DAY_SECONDS, DAYS } from '../../../rules/schedule/window';
import { either, filledList, oneOf, vetted } from '../combinators';
import { optional, options, typedAs } from '../declare';
import * as value from '../values';

const window = v.pipe(
  options('MaintenanceWindow', {
    days: optional(filledList(typedAs('Day', oneOf(DAYS))), {
      summary: 'The days on which it opens. An overnight window runs on into the next morning.',
      default: [...DAYS],
      defaultText: 'every day',
    }),
    start: optional(value.timeOfDay, {
      summary: 'When it opens, as `HH:MM` or `HH:MM:SS`.',
      default: '00:00',
    }),
    end: optional(value.timeOfDay, {
      summary: 'When it closes. A time before `start` is on the next day.',
      default: '24:00',
    }),
    timeZone: optional(value.timeZone, {
      summary: 'An IANA time zone, such as `Europe/Paris`.',
      default: 'UTC',
    }),
  }),
  vetted(({ start, end }) =>
    start === end || start === DAY_SECONDS
      ? 'give a start before 24:00 and a different end; for whole days, leave both out'
      : undefined,
  ),
  v.transform((given) => ({ ...given, end: given.end || DAY_SECONDS })),
);

export const windows = either(
  Array.isArray,
  filledList(window),
  v.pipe(
    window,
    v.transform((one) => [one]),
  ),
);
