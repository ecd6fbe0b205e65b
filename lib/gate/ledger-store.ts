import type { Api } from '../kube/api';
import type { LiveView } from '../kube/live-view';
import { nodes } from '../kube/resources';
import { LEDGER_CONFIG_MAP, LEDGER_KEY } from '../rules/names';
import type { Reading } from '../rules/state/json';
import { readLedger, rebuildLedger, type Ledger } from '../rules/state/ledger';
import { StoredConfigMap } from './stored-config-map';

export interface StoredLedger {
  readonly reading: Reading<Ledger>;
  /** Absent if the ConfigMap is. */
  readonly resourceVersion?: string;
}

export class LedgerStore {
  private readonly configMap: StoredConfigMap;
  private last?: StoredLedger;
  private lastWhole?: Ledger;

  constructor(
    private readonly api: Api,
    view: LiveView,
    namespace: string,
  ) {
    this.configMap = new StoredConfigMap(api, view, namespace, LEDGER_CONFIG_MAP, LEDGER_KEY);
  }

  read(): StoredLedger {
    const { text, resourceVersion } = this.configMap.read();
    if (!this.last || this.last.resourceVersion !== resourceVersion)
      this.last = { reading: readLedger(text), resourceVersion };
    if (this.last.reading.kind === 'read') this.lastWhole = this.last.reading.value;
    return this.last;
  }

  /** False if someone else has written since. */
  async swap({ resourceVersion }: StoredLedger, ledger: Ledger): Promise<boolean> {
    const isStored = (await this.configMap.swap(resourceVersion, ledger)) !== undefined;
    if (isStored) this.lastWhole = ledger;
    return isStored;
  }

  isLatest({ resourceVersion }: StoredLedger): Promise<boolean> {
    return this.configMap.isLatest(resourceVersion);
  }

  /** Reads the Nodes only after seeing the loss, so every node that was drained or admitted before it has its record. */
  async recover(lost: StoredLedger): Promise<void> {
    if (lost.resourceVersion === undefined) return this.configMap.create();
    const { items } = await this.api.list(nodes());
    const rebuilt = rebuildLedger([...items.values()].map(({ value }) => value));
    // No node records the soaks and approvals that are owed, or what was broken beforehand.
    await this.swap(lost, { ...this.lastWhole, ...rebuilt });
  }
}
