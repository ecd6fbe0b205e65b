export const DAYS = [
  'sunday',
  'monday',
  'tuesday',
  'wednesday',
  'thursday',
  'friday',
  'saturday',
] as const;
export type Day = (typeof DAYS)[number];

export const DAY_SECONDS = 86_400;
const DAY_MS = DAY_SECONDS * 1000;
const SEARCH_DAYS = 400;

export interface Window {
  /** The days on which it opens. An overnight window runs on into the next. */
  readonly days: readonly Day[];
  /** Seconds after local midnight. An end at or before the start is on the next day. */
  readonly start: number;
  readonly end: number;
  readonly timeZone: string;
}

/** Calendar dates as YYYY-MM-DD, both included. */
export interface Blackout {
  readonly from: string;
  readonly to: string;
}

export const TIME_PATTERN = /^(([01]?\d|2[0-3]):[0-5]\d(:[0-5]\d)?|24:00)$/;

export function parseTime(text: string): number {
  const [hours = 0, minutes = 0, seconds = 0] = text.split(':').map(Number);
  return hours * 3600 + minutes * 60 + seconds;
}

export const formatTime = (seconds: number): string =>
  new Date(seconds * 1000).toISOString().slice(11, 19).replace(/:00$/, '');

export const isOvernight = ({ start, end }: Pick<Window, 'start' | 'end'>): boolean => end <= start;

const formats = new Map<string, Intl.DateTimeFormat>();

function formatIn(timeZone: string): Intl.DateTimeFormat {
  const format =
    formats.get(timeZone) ??
    new Intl.DateTimeFormat('en-US', {
      timeZone,
      hourCycle: 'h23',
      year: 'numeric',
      month: 'numeric',
      day: 'numeric',
      hour: 'numeric',
      minute: 'numeric',
      second: 'numeric',
    });
  formats.set(timeZone, format);
  return format;
}

/** The zone as the tz database spells it, or undefined if there is no such zone. */
export function canonicalTimeZone(timeZone: string): string | undefined {
  try {
    const resolved = formatIn(timeZone).resolvedOptions().timeZone;
    // An alias resolves differently from one Node.js to the next, so only the case is corrected.
    return resolved.toLowerCase() === timeZone.toLowerCase() ? resolved : timeZone;
  } catch {
    return undefined;
  }
}

/** What a clock in the zone shows, as if that reading were UTC. */
function wallClock(instant: number, timeZone: string): number {
  const part = Object.fromEntries(
    formatIn(timeZone)
      .formatToParts(instant)
      .map(({ type, value }) => [type, Number(value)]),
  );
  return Date.UTC(
    part.year ?? 0,
    (part.month ?? 1) - 1,
    part.day,
    part.hour,
    part.minute,
    part.second,
  );
}

/** The first instant at which the zone's clocks show `wall` or later: one answer where they skip or repeat it. */
function firstShowing(wall: number, timeZone: string): number {
  const candidates = [wall - DAY_MS, wall + DAY_MS].map(
    (near) => wall - (wallClock(near, timeZone) - near),
  );
  let [early, late] = [Math.min(...candidates), Math.max(...candidates)];
  if (wallClock(early, timeZone) >= wall) return early;
  while (late - early > 1000) {
    const middle = early + Math.floor((late - early) / 2000) * 1000;
    if (wallClock(middle, timeZone) >= wall) late = middle;
    else early = middle;
  }
  return late;
}

const dateOf = (wall: number): string => new Date(wall).toISOString().slice(0, 10);
const weekdayOf = (wall: number): Day => DAYS[new Date(wall).getUTCDay()] ?? 'sunday';

function nextOpeningOf(
  window: Window,
  blackouts: readonly Blackout[],
  now: number,
): number | undefined {
  const blackedOut = (midnight: number): boolean =>
    blackouts.some(({ from, to }) => from <= dateOf(midnight) && dateOf(midnight) <= to);
  const today = Math.floor(wallClock(now, window.timeZone) / DAY_MS) * DAY_MS;
  for (let midnight = today - DAY_MS; midnight < today + SEARCH_DAYS * DAY_MS; midnight += DAY_MS) {
    if (!window.days.includes(weekdayOf(midnight)) || blackedOut(midnight)) continue;
    const tomorrow = midnight + DAY_MS;
    const end = isOvernight(window)
      ? tomorrow + (blackedOut(tomorrow) ? 0 : window.end * 1000)
      : midnight + window.end * 1000;
    const opens = firstShowing(midnight + window.start * 1000, window.timeZone);
    const closes = firstShowing(end, window.timeZone);
    if (opens < closes && now < closes) return Math.max(opens, now);
  }
  return undefined;
}

export interface Opening {
  /** `now` itself while a window is open. */
  readonly at: number;
  readonly timeZone: string;
}

/** When a node may next be admitted, or undefined if not within about a year. */
export function nextOpening(
  windows: readonly Window[],
  blackouts: readonly Blackout[],
  now: number,
): Opening | undefined {
  return windows
    .flatMap((window) => {
      const at = nextOpeningOf(window, blackouts, now);
      return at === undefined ? [] : [{ at, timeZone: window.timeZone }];
    })
    .sort((a, b) => a.at - b.at)[0];
}

export function formatOpening({ at, timeZone }: Opening): string {
  const wall = wallClock(at, timeZone);
  return `${weekdayOf(wall)} ${dateOf(wall)} at ${formatTime((wall % DAY_MS) / 1000)} ${timeZone}`;
}
