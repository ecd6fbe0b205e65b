import type { Api } from '../kube/api';
import type { LiveView } from '../kube/live-view';
import { configMap, nodes, plans, type Resource } from '../kube/resources';
import type { Hold } from '../rules/hold';
import {
  LEDGER_CONFIG_MAP,
  PAUSE_CONFIG_MAP,
  SETTINGS_CONFIG_MAP,
  SETTINGS_KEY,
} from '../rules/names';
import { survey, type Rollout } from '../rules/rollout/rollout';
import { parseSettings } from '../rules/state/settings';
import type { LedgerStore } from './ledger-store';
import type { PodTask } from './task';

export type Observation =
  | { readonly kind: 'rollout'; readonly rollout: Rollout; readonly ledgerVersion: string }
  | { readonly kind: 'ledger-lost'; readonly ledgerVersion?: string }
  | { readonly kind: 'blind'; readonly hold?: Hold };

export const apiHold = (problem: string): Hold => ({
  id: 'api',
  reason: `the API server did not answer as needed (${problem}).`,
  remedy: 'Trying again.',
});

/** Puts together what the rules decide on. */
export class Observer {
  constructor(
    private readonly api: Api,
    private readonly view: LiveView,
    private readonly ledgers: LedgerStore,
    private readonly task: PodTask,
  ) {}

  observe(): Observation {
    const { view } = this;
    const { namespace } = this.task;
    const read = view.attempt(() => ({
      settings: parseSettings(
        view.watch(configMap(namespace, SETTINGS_CONFIG_MAP)).values()[0]?.data[SETTINGS_KEY],
      ),
      pausedByHand: view.watch(configMap(namespace, PAUSE_CONFIG_MAP)).values().length > 0,
      plans: view.watch(plans(namespace)).values(),
      reading: this.ledgers.read(),
    }));
    if (!read.complete)
      return { kind: 'blind', hold: read.problem ? apiHold(read.problem) : undefined };

    const {
      settings,
      reading: { ledger, resourceVersion },
      ...rest
    } = read.value;
    if (!settings) {
      const remedy =
        'Apply all of the manifests. If the library was upgraded meanwhile, delete this pod.';
      return {
        kind: 'blind',
        hold: {
          id: 'settings',
          reason: `the ConfigMap ${SETTINGS_CONFIG_MAP} is missing or unreadable.`,
          remedy,
        },
      };
    }
    if (ledger === 'newer') {
      const remedy = 'Synthesize with that release again, then delete this pod.';
      return {
        kind: 'blind',
        hold: {
          id: 'ledger',
          reason: `a later release of the library wrote ${LEDGER_CONFIG_MAP}.`,
          remedy,
        },
      };
    }
    if (ledger === 'lost' || resourceVersion === undefined)
      return { kind: 'ledger-lost', ledgerVersion: resourceVersion };
    return {
      kind: 'rollout',
      rollout: survey({ ...rest, now: this.api.now(), namespace, view, settings, ledger }),
      ledgerVersion: resourceVersion,
    };
  }

  /** Whether the watches have delivered the latest of everything that could withdraw or pause this node. */
  async isUpToDate(): Promise<boolean> {
    const { api, view } = this;
    const { namespace, plan, node } = this.task;
    const delivered = async (watched: Resource<unknown>, name: string): Promise<boolean> => {
      const latest = await api.get({ ...watched, name });
      return (
        latest?.resourceVersion === view.watch(watched).stored(name, namespace)?.resourceVersion
      );
    };
    const results = await Promise.all([
      api
        .get(nodes(node))
        .then((latest) => latest?.resourceVersion === view.nodeResourceVersion(node)),
      delivered(plans(namespace), plan),
      ...[SETTINGS_CONFIG_MAP, PAUSE_CONFIG_MAP].map((name) =>
        delivered(configMap(namespace, name), name),
      ),
    ]);
    return results.every(Boolean);
  }
}
