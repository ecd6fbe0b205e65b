import { setTimeout as sleep } from 'node:timers/promises';

/** Short enough that a first try is admitted within 250 ms. */
const LONGEST_PAUSE_MS = 140;
/** A node with this many members left to restart pauses half as long as one with none. */
const HALVING_MEMBERS = 8;
const MOST_DOUBLINGS = 3;

/** Orders the gates that may all go at once without their having to know of each other: the most entangled pauses least. */
export class RightOfWay {
  private lostRaces = 0;

  /** Each further try means a lost race. Spreading out keeps the order when gates or the API server are slow. */
  async standBack(membersLeft: number): Promise<void> {
    const share = HALVING_MEMBERS / (HALVING_MEMBERS + membersLeft + Math.random());
    await sleep(LONGEST_PAUSE_MS * share * 2 ** Math.min(this.lostRaces++, MOST_DOUBLINGS));
  }

  reset(): void {
    this.lostRaces = 0;
  }
}
