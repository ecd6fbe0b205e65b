import { uniformInt } from 'pure-rand/distribution/uniformInt';
import { mersenne } from 'pure-rand/generator/mersenne';

export function seeded(seed: number) {
  const generator = mersenne(seed);
  const between = (least: number, most: number) => uniformInt(generator, least, most);
  const some = <T>(items: readonly T[], count: number): T[] => {
    const left = [...items];
    return Array.from({ length: count }, () => left.splice(between(0, left.length - 1), 1)[0]);
  };
  return { between, some, pick: <T>(items: readonly T[]): T => some(items, 1)[0] };
}

export type Random = ReturnType<typeof seeded>;

/** From `FAULT_SEEDS`, such as `7` or `1-100,250`. */
export const faultSeeds = (byDefault: number) =>
  (process.env.FAULT_SEEDS ?? `1-${byDefault}`).split(',').flatMap((range) => {
    const [first, last = first] = range.split('-').map(Number);
    return Array.from({ length: last - first + 1 }, (_, index) => first + index);
  });
