import * as fc from 'fast-check';
import { DAYS, nextOpening, parseTime, type Day } from '../../../lib/rules/schedule/window';

const paris = (days: readonly Day[], start: string, end: string) => ({
  days,
  start: parseTime(start),
  end: parseTime(end),
  timeZone: 'Europe/Paris',
});
const SATURDAY_NIGHT = paris(['saturday'], '22:00', '04:00');

function opens(windows, now: string, blackouts = []) {
  const at = nextOpening(windows, blackouts, Date.parse(`${now}Z`))?.at;
  return at === Date.parse(`${now}Z`) ? 'now' : at && new Date(at).toISOString().slice(0, 16);
}

test.each([
  ['2027-01-02T01:00', '2027-01-02T21:00'],
  ['2027-01-02T21:00', 'now'],
  ['2027-01-03T02:59', 'now'],
  ['2027-01-03T03:00', '2027-01-09T21:00'],
  // The clocks go forward, and later back, in the middle of it.
  ['2027-03-28T01:59', 'now'],
  ['2027-03-28T02:00', '2027-04-03T20:00'],
  ['2027-10-31T02:59', 'now'],
  ['2027-10-31T03:00', '2027-11-06T21:00'],
])('Saturday night in Paris, at %s UTC, opens %s', (now, expected) => {
  expect(opens([SATURDAY_NIGHT], now)).toBe(expected);
});

test('a start that the clocks skip opens as they jump', () => {
  expect(opens([paris(DAYS, '02:30', '05:00')], '2027-03-28T00:00')).toBe('2027-03-28T01:00');
});

test('the earliest of several windows counts', () => {
  expect(opens([SATURDAY_NIGHT, paris(['tuesday'], '05:00', '07:00')], '2027-01-03T12:00')).toBe(
    '2027-01-05T04:00',
  );
});

test('a blackout skips a window that starts on it, and cuts one that runs into it', () => {
  const on = (date: string) => [{ from: date, to: date }];
  expect(opens([SATURDAY_NIGHT], '2027-01-03T01:00', on('2027-01-02'))).toBe('2027-01-09T21:00');
  expect([
    opens([SATURDAY_NIGHT], '2027-01-02T22:59', on('2027-01-03')),
    opens([SATURDAY_NIGHT], '2027-01-02T23:00', on('2027-01-03')),
  ]).toEqual(['now', '2027-01-09T21:00']);
  expect(
    opens([SATURDAY_NIGHT], '2027-01-01T00:00', [{ from: '2027-01-01', to: '2030-01-01' }]),
  ).toBeUndefined();
});

test('it is open exactly when a wall clock in its zone says so', async () => {
  // From 04:00, since no zone here repeats a later hour.
  const hour = fc.integer({ min: 4, max: 23 });
  const zone = fc.constantFrom(
    'Europe/Paris',
    'America/St_Johns',
    'Australia/Lord_Howe',
    'Pacific/Kiritimati',
    'Asia/Kathmandu',
  );
  await fc.assert(
    fc.property(
      fc.subarray([...DAYS], { minLength: 1 }),
      hour,
      hour,
      zone,
      fc.integer({ min: 0, max: 525_600 }),
      (days, from, to, timeZone, minute) => {
        fc.pre(from !== to);
        const now = Date.UTC(2027, 0, 1, 0, minute);
        const shown = (options: Intl.DateTimeFormatOptions) =>
          new Date(now).toLocaleString('en-GB', { timeZone, ...options }).toLowerCase();
        const [today, hours] = [
          DAYS.indexOf(shown({ weekday: 'long' }) as Day),
          Number(shown({ hour: 'numeric' })),
        ];
        const began = (day: number) => days.includes(DAYS.at(day));
        const open =
          from < to
            ? began(today) && from <= hours && hours < to
            : (began(today) && hours >= from) || (began(today - 1) && hours < to);
        expect(
          nextOpening([{ days, start: from * 3600, end: to * 3600, timeZone }], [], now).at === now,
        ).toBe(open);
      },
    ),
    { seed: 1, numRuns: 500 },
  );
});
