import type { CountOrPercent } from './model';

const UNIT_MS: Readonly<Record<string, number>> = { h: 3_600_000, m: 60_000, s: 1000, ms: 1 };
export const DURATION_PATTERN = /^(\d+(\.\d+)?(ms|h|m|s))+$/;

/** Milliseconds in a Go-style duration such as `1h30m`. */
export function parseDuration(text: string): number | undefined {
  if (!DURATION_PATTERN.test(text)) return undefined;
  const parts = [...text.matchAll(/([\d.]+)([a-z]+)/g)];
  return Math.round(
    parts.reduce((sum, [, amount, unit = '']) => sum + Number(amount) * (UNIT_MS[unit] ?? 0), 0),
  );
}

export function formatDuration(ms: number): string {
  let left = ms;
  let text = '';
  for (const [unit, size] of Object.entries(UNIT_MS)) {
    if (left >= size) text += `${Math.floor(left / size)}${unit}`;
    left %= size;
  }
  return text || '0s';
}

/** To the second, or from an hour on to the minute. */
export function roughDuration(ms: number): string {
  const unitMs = ms < 3_600_000 ? 1000 : 60_000;
  return formatDuration(Math.round(ms / unitMs) * unitMs);
}

export function scaled(
  amount: CountOrPercent,
  total: number,
  round: (value: number) => number,
): number {
  return typeof amount === 'number' ? amount : round((Number.parseInt(amount, 10) * total) / 100);
}
