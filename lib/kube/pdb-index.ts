import { sum } from '../rules/lists';
import type { DisruptionBudget, Pod, Selector } from '../rules/model';
import { matches, requirementsOf } from '../rules/selector';

const NONE: readonly never[] = [];

/** Which of one namespace's pods each of its PDBs selects. */
export class PdbIndex {
  private readonly podsBySelector = new Map<Selector, Pod[]>();
  private readonly budgetsByPod = new Map<Pod, readonly DisruptionBudget[]>();

  constructor(pods: readonly Pod[], budgets: readonly DisruptionBudget[]) {
    const finder = new PodFinder(pods);
    for (const budget of budgets) {
      if (!budget.selector) continue;
      const selected = finder.select(budget.selector);
      this.podsBySelector.set(budget.selector, selected);
      const alone = [budget];
      for (const pod of selected)
        this.budgetsByPod.set(pod, this.budgetsByPod.get(pod)?.concat(budget) ?? alone);
    }
  }

  selectedBy({ selector }: DisruptionBudget): readonly Pod[] {
    return (selector && this.podsBySelector.get(selector)) ?? NONE;
  }

  covering(pod: Pod): readonly DisruptionBudget[] {
    return this.budgetsByPod.get(pod) ?? NONE;
  }
}

class PodFinder {
  /** By a label's key and then its value, for the keys that have been asked about. */
  private readonly byLabel = new Map<string, Map<string | undefined, Pod[]>>();

  constructor(private readonly pods: readonly Pod[]) {}

  /** Looks only in the smallest set of buckets that holds every pod which the selector can match. */
  select(selector: Selector): Pod[] {
    const size = (buckets: readonly (readonly Pod[])[]): number =>
      sum(buckets.map(({ length }) => length));
    return requirementsOf(selector)
      .filter(({ operator }) => operator === 'In')
      .map(({ key, values }) => [...new Set(values)].map((value) => this.labelled(key, value)))
      .reduce((best, buckets) => (size(buckets) < size(best) ? buckets : best), [this.pods])
      .flatMap((bucket) => bucket.filter(({ labels }) => matches(selector, labels)));
  }

  private labelled(key: string, value: string): readonly Pod[] {
    const byValue = this.byLabel.getOrInsertComputed(key, () =>
      Map.groupBy(this.pods, ({ labels }) => labels[key]),
    );
    return byValue.get(value) ?? NONE;
  }
}
