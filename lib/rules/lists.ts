/** The items by key, in their order. An item is listed under each of its keys. */
export function indexBy<T>(
  items: readonly T[],
  keysOf: (item: T) => readonly string[],
): Map<string, [T, ...T[]]> {
  const index = new Map<string, [T, ...T[]]>();
  for (const item of items) {
    for (const key of keysOf(item)) {
      const bucket = index.get(key);
      if (bucket) bucket.push(item);
      else index.set(key, [item]);
    }
  }
  return index;
}

export const sum = (numbers: readonly number[]): number =>
  numbers.reduce((total, number) => total + number, 0);

export const median = (numbers: readonly number[]): number | undefined =>
  numbers.toSorted((a, b) => a - b)[Math.floor(numbers.length / 2)];

/** Like `filter`, but with no copy if every item passes, as nearly every workload's pods do. */
export const keep = <T>(items: readonly T[], passes: (item: T) => boolean): readonly T[] =>
  items.every(passes) ? items : items.filter(passes);

export function count<T>(items: readonly T[], counts: (item: T) => boolean): number {
  let total = 0;
  for (const item of items) if (counts(item)) total++;
  return total;
}
