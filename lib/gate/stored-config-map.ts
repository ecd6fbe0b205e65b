import { hasStatus, type Api } from '../kube/api';
import type { Informer } from '../kube/informer';
import type { LiveView } from '../kube/live-view';
import { configMap } from '../kube/resources';
import type { ConfigMap } from '../kube/shapes';

/** A ConfigMap of the gate's own with one key, which is written only by compare-and-swap. */
export class StoredConfigMap {
  private readonly informer: Informer<ConfigMap>;
  private readonly path: string;

  constructor(
    private readonly api: Api,
    view: LiveView,
    private readonly namespace: string,
    private readonly name: string,
    private readonly key: string,
  ) {
    this.informer = view.watch(configMap(namespace, name));
    this.path = `${this.informer.resource.path}/${name}`;
  }

  /** Both are absent if the ConfigMap is. */
  read(): { readonly text?: string; readonly resourceVersion?: string } {
    const { value, resourceVersion } = this.informer.stored(this.name, this.namespace) ?? {};
    return { text: value?.data[this.key], resourceVersion };
  }

  /** Unlike a POST, an apply can be granted for one name. */
  async create(): Promise<void> {
    const empty = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: this.name } };
    await this.api.write('apply', this.path, empty);
  }

  /** The new resource version, or undefined if someone else has written since. */
  async swap(resourceVersion: string | undefined, value: object): Promise<string | undefined> {
    try {
      const written = await this.api.write('replace', this.path, {
        apiVersion: 'v1',
        kind: 'ConfigMap',
        metadata: { name: this.name, resourceVersion },
        data: { [this.key]: JSON.stringify(value) },
      });
      this.informer.accept(written);
      return written.metadata.resourceVersion;
    } catch (error) {
      if (hasStatus(error, 409) || hasStatus(error, 404)) return undefined;
      throw error;
    }
  }

  async isLatest(resourceVersion: string | undefined): Promise<boolean> {
    const latest = await this.api.get(this.informer.resource);
    return latest?.resourceVersion === resourceVersion;
  }
}
