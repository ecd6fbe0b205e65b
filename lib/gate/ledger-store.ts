import { hasStatus, type Api } from '../kube/api';
import type { LiveView } from '../kube/live-view';
import { configMap, nodes, type Resource } from '../kube/resources';
import type { ConfigMap } from '../kube/shapes';
import {
  claimId,
  parseLedger,
  rebuildLedger,
  type Claim,
  type Ledger,
} from '../rules/state/ledger';
import { LEDGER_CONFIG_MAP, LEDGER_KEY } from '../rules/names';

export interface LedgerReading {
  readonly ledger: ReturnType<typeof parseLedger>;
  /** Absent if the ConfigMap is. */
  readonly resourceVersion?: string;
}

/** The ConfigMap that all gates share, written only by compare-and-swap. */
export class LedgerStore {
  private readonly resource: Resource<ConfigMap>;
  private last?: LedgerReading;

  constructor(
    private readonly api: Api,
    private readonly view: LiveView,
    private readonly namespace: string,
  ) {
    this.resource = configMap(namespace, LEDGER_CONFIG_MAP);
  }

  read(): LedgerReading {
    const stored = this.view.watch(this.resource).stored(LEDGER_CONFIG_MAP, this.namespace);
    if (!this.last || this.last.resourceVersion !== stored?.resourceVersion) {
      this.last = {
        ledger: parseLedger(stored?.value.data[LEDGER_KEY]),
        resourceVersion: stored?.resourceVersion,
      };
    }
    return this.last;
  }

  /** False if another gate wrote first. */
  async swap(resourceVersion: string, ledger: Ledger): Promise<boolean> {
    const metadata = { name: LEDGER_CONFIG_MAP, resourceVersion };
    try {
      await this.api.write('replace', this.path, {
        apiVersion: 'v1',
        kind: 'ConfigMap',
        metadata,
        data: { [LEDGER_KEY]: JSON.stringify(ledger) },
      });
      return true;
    } catch (error) {
      if (hasStatus(error, 409) || hasStatus(error, 404)) return false;
      throw error;
    }
  }

  /** Reads the Nodes only after seeing the lost ledger, so every claim that was confirmed before the loss is on them. */
  async recover(resourceVersion: string | undefined): Promise<void> {
    if (resourceVersion === undefined) {
      // Unlike a POST, an apply can be granted for one name.
      await this.api.write('apply', this.path, {
        apiVersion: 'v1',
        kind: 'ConfigMap',
        metadata: { name: LEDGER_CONFIG_MAP },
      });
      return;
    }
    const { items } = await this.api.list(nodes());
    await this.swap(resourceVersion, rebuildLedger([...items.values()].map(({ value }) => value)));
  }

  async confirms(claim: Claim): Promise<boolean> {
    const ledger = parseLedger((await this.api.get(this.resource))?.value.data[LEDGER_KEY]);
    return (
      typeof ledger === 'object' &&
      ledger.claims.some((stored) => claimId(stored) === claimId(claim))
    );
  }

  private get path(): string {
    return `${this.resource.path}/${LEDGER_CONFIG_MAP}`;
  }
}
