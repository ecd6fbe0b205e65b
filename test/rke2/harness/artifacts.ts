/** The folder named in RKE2_ARTIFACTS. docs/testing.md says what it holds. */
import { readdirSync } from 'node:fs';
import { join } from 'node:path';

export function artifact(...path: string[]): string {
  if (!process.env.RKE2_SCRATCH) throw new Error('Run these tests with: npm run test:rke2');
  return join(process.env.RKE2_ARTIFACTS, ...path);
}

export const tagOf = (release: string) => release.replace('+', '-');

const minorOf = (release: string) => Number(release.split('.')[1]);

/** One release each of two minors, and three of the next. */
export function releases() {
  const found = readdirSync(artifact('releases'));
  found.sort(new Intl.Collator('en', { numeric: true }).compare);
  const [oldest, lastMinor, first, patch, fix] = found;
  const steps = found.map((release) => minorOf(release) - minorOf(oldest));
  if (steps.join() !== '0,1,2,2,2') {
    throw new Error(
      `${artifact('releases')} needs one release each of two minors, and three of the next. It has: ${found}`,
    );
  }
  return { oldest, lastMinor, first, patch, fix };
}
