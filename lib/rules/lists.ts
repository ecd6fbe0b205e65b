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

/** The map's value for the key, made when it is first asked for. */
export function cached<Key, Value>(
  map: Pick<Map<Key, Value>, 'get' | 'has'> & { set(key: Key, value: Value): unknown },
  key: Key,
  make: () => Value,
): Value {
  const known = map.get(key);
  if (known !== undefined || map.has(key)) return known as Value;
  const made = make();
  map.set(key, made);
  return made;
}

export const sum = (numbers: readonly number[]): number =>
  numbers.reduce((total, number) => total + number, 0);

export const median = (numbers: readonly number[]): number | undefined =>
  numbers.toSorted((a, b) => a - b)[Math.floor(numbers.length / 2)];
