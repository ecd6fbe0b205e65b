import { describeRef, type Hold } from '../hold';
import type { Wait } from './history';

const MOST_WAITS = 3;

/** Adds up what each node waits for. It is not stored, so a new gate knows only what it has seen. */
export class Waits {
  private readonly byNode = new Map<string, Map<string, Wait>>();
  private last?: { readonly at: number; readonly holds: ReadonlyMap<string, Hold> };

  /** The holds of the look before are taken to have lasted until now. */
  note(holds: ReadonlyMap<string, Hold>, now: number): void {
    for (const [node, { id, blocker }] of this.last?.holds ?? []) {
      // The node that is in the way changes all the time. A workload does not.
      const named = blocker && blocker.kind !== 'Node' ? describeRef(blocker) : undefined;
      const waits = this.byNode.getOrInsertComputed(node, () => new Map<string, Wait>());
      const wait = waits.getOrInsertComputed(`${id} ${named}`, () => ({
        hold: id,
        blocker: named,
        ms: 0,
      }));
      wait.ms += now - (this.last?.at ?? now);
    }
    this.last = { at: now, holds };
  }

  longestOf(node: string): Wait[] {
    const waits = [...(this.byNode.get(node)?.values() ?? [])];
    return waits
      .sort((a, b) => b.ms - a.ms)
      .slice(0, MOST_WAITS)
      .map((wait) => ({ ...wait }));
  }

  /** To be called once the admissions are on record. */
  forgetAllBut(isWaiting: (node: string) => boolean): void {
    for (const node of this.byNode.keys()) if (!isWaiting(node)) this.byNode.delete(node);
  }
}
