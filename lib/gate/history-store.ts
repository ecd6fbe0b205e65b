import type { Api } from '../kube/api';
import type { LiveView } from '../kube/live-view';
import { NO_HISTORY, readHistory, withinLimits, type History } from '../rules/history/history';
import { HISTORY_CONFIG_MAP, HISTORY_KEY } from '../rules/names';
import { StoredConfigMap } from './stored-config-map';

/**
 * The history, with the changes that have not been stored yet. Those are dropped if someone else
 * writes first, since the next look works them out again.
 */
export class HistoryStore {
  private readonly configMap: StoredConfigMap;
  private draft = NO_HISTORY;
  private stored = NO_HISTORY;
  private resourceVersion?: string;
  /** A later release's history is never overwritten, so this gate keeps its own in memory. */
  private isNewer = false;
  private isWriting = false;
  private writes: Promise<unknown> = Promise.resolve();

  constructor(api: Api, view: LiveView, namespace: string) {
    this.configMap = new StoredConfigMap(api, view, namespace, HISTORY_CONFIG_MAP, HISTORY_KEY);
  }

  get current(): History {
    const { text, resourceVersion } = this.configMap.read();
    if (this.isWriting || resourceVersion === this.resourceVersion) return this.draft;
    const reading = readHistory(text);
    this.resourceVersion = resourceVersion;
    this.isNewer = reading.kind === 'newer';
    this.stored = reading.kind === 'read' ? reading.value : NO_HISTORY;
    // One that has been deleted or damaged is written again.
    if (text !== undefined && reading.kind === 'read') this.draft = this.stored;
    return this.draft;
  }

  set current(history: History) {
    this.draft = history;
  }

  /** False if the changes so far could not be stored on top of the latest history. */
  flush(): Promise<boolean> {
    const written = this.writes.then(() => this.write());
    this.writes = written.catch(() => undefined);
    return written;
  }

  private async write(): Promise<boolean> {
    if (this.current === this.stored || this.isNewer) return true;
    if (this.resourceVersion === undefined) {
      await this.configMap.create();
      return false;
    }
    const history = (this.draft = withinLimits(this.draft));
    this.isWriting = true;
    try {
      const written = await this.configMap.swap(this.resourceVersion, history);
      if (written) [this.resourceVersion, this.stored] = [written, history];
      return written !== undefined;
    } finally {
      this.isWriting = false;
    }
  }
}
