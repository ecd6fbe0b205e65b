import { hasStatus, type Api } from '../kube/api';
import type { Informer } from '../kube/informer';
import type { LiveView } from '../kube/live-view';
import { configMap, nodes } from '../kube/resources';
import type { ConfigMap } from '../kube/shapes';
import { LEDGER_CONFIG_MAP, LEDGER_KEY } from '../rules/names';
import type { Reading } from '../rules/state/json';
import { readLedger, rebuildLedger, type Ledger } from '../rules/state/ledger';

export interface StoredLedger {
  readonly reading: Reading<Ledger>;
  /** Absent if the ConfigMap is. */
  readonly resourceVersion?: string;
}

/** The ledger's ConfigMap, which is written only by compare-and-swap. */
export class LedgerStore {
  private readonly informer: Informer<ConfigMap>;
  private readonly path: string;
  private last?: StoredLedger;

  constructor(
    private readonly api: Api,
    view: LiveView,
    private readonly namespace: string,
  ) {
    this.informer = view.watch(configMap(namespace, LEDGER_CONFIG_MAP));
    this.path = `${this.informer.resource.path}/${LEDGER_CONFIG_MAP}`;
  }

  read(): StoredLedger {
    const { value, resourceVersion } =
      this.informer.stored(LEDGER_CONFIG_MAP, this.namespace) ?? {};
    if (!this.last || this.last.resourceVersion !== resourceVersion)
      this.last = { reading: readLedger(value?.data[LEDGER_KEY]), resourceVersion };
    return this.last;
  }

  /** False if someone else has written since. */
  async swap({ resourceVersion }: StoredLedger, ledger: Ledger): Promise<boolean> {
    try {
      const written = await this.api.write('replace', this.path, {
        apiVersion: 'v1',
        kind: 'ConfigMap',
        metadata: { name: LEDGER_CONFIG_MAP, resourceVersion },
        data: { [LEDGER_KEY]: JSON.stringify(ledger) },
      });
      this.informer.accept(written);
      return true;
    } catch (error) {
      if (hasStatus(error, 409) || hasStatus(error, 404)) return false;
      throw error;
    }
  }

  async isLatest({ resourceVersion }: StoredLedger): Promise<boolean> {
    const latest = await this.api.get(this.informer.resource);
    return latest?.resourceVersion === resourceVersion;
  }

  /** Reads the Nodes only after seeing the loss, so every node that was drained or admitted before it has its record. */
  async recover(lost: StoredLedger): Promise<void> {
    if (lost.resourceVersion === undefined) {
      // Unlike a POST, an apply can be granted for one name.
      const empty = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: LEDGER_CONFIG_MAP } };
      await this.api.write('apply', this.path, empty);
      return;
    }
    const { items } = await this.api.list(nodes());
    await this.swap(lost, rebuildLedger([...items.values()].map(({ value }) => value)));
  }
}
