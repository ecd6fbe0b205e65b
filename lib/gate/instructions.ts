import type { Api } from '../kube/api';
import type { Informer } from '../kube/informer';
import type { LiveView } from '../kube/live-view';
import { configMap, plans } from '../kube/resources';
import type { ConfigMap } from '../kube/shapes';
import type { Plan } from '../rules/model';
import { PAUSE_CONFIG_MAP, PAUSED_BY_KEY, SETTINGS_CONFIG_MAP, SETTINGS_KEY } from '../rules/names';
import type { Reading } from '../rules/state/json';
import { readSettings, type Settings } from '../rules/state/settings';

export interface Given {
  /** Those of every namespace, since another may hold a second rollout. */
  readonly allPlans: readonly Plan[];
  readonly settingsText?: string;
  readonly pausedByHand: boolean;
  readonly pausedBy?: string;
}

/** Without the rest of the Plans' status, which changes at every Job. */
const gistOf = ({ allPlans, settingsText, pausedByHand }: Given): string =>
  JSON.stringify([
    allPlans
      .map(({ uid, spec, latestVersion, stagesDigest, approval }) =>
        JSON.stringify([uid, spec, latestVersion, stagesDigest, approval]),
      )
      .sort(),
    settingsText,
    pausedByHand,
  ]);

const given = (
  allPlans: readonly Plan[],
  [settings]: readonly ConfigMap[],
  pauses: readonly ConfigMap[],
): Given => ({
  allPlans,
  settingsText: settings?.data[SETTINGS_KEY],
  pausedByHand: pauses.length > 0,
  pausedBy: pauses[0]?.data[PAUSED_BY_KEY],
});

/** What people have told the gate: the Plans, the settings and the pause. */
export class Instructions {
  readonly plans: Informer<Plan>;
  private readonly settings: Informer<ConfigMap>;
  private readonly pause: Informer<ConfigMap>;
  private last?: { readonly text?: string; readonly reading: Reading<Settings> };

  constructor(
    private readonly api: Api,
    view: LiveView,
    namespace: string,
  ) {
    this.plans = view.watch(plans());
    this.settings = view.watch(configMap(namespace, SETTINGS_CONFIG_MAP));
    this.pause = view.watch(configMap(namespace, PAUSE_CONFIG_MAP));
  }

  read(): Given {
    return given(this.plans.values(), this.settings.values(), this.pause.values());
  }

  settingsIn({ settingsText: text }: Given): Reading<Settings> {
    if (!this.last || this.last.text !== text) this.last = { text, reading: readSettings(text) };
    return this.last.reading;
  }

  /** A watch may lag, and a pause has to stop the very next node. */
  async areLatest(seen: Given): Promise<boolean> {
    const list = async <T>({ resource }: Informer<T>): Promise<T[]> =>
      [...(await this.api.list(resource)).items.values()].map(({ value }) => value);
    const latest = await Promise.all([list(this.plans), list(this.settings), list(this.pause)]);
    return gistOf(given(...latest)) === gistOf(seen);
  }
}
