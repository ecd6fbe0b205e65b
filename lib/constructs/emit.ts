import { ApiObject, JsonPatch, type ApiObjectProps } from 'cdk8s';
import type { Construct } from 'constructs';

/** Asks Argo CD and Flux to leave the object when it leaves Git: other people's Plans may depend on it. */
export const KEEP_ON_UNINSTALL = {
  'argocd.argoproj.io/sync-options': 'Delete=false,Prune=false',
  'kustomize.toolkit.fluxcd.io/prune': 'disabled',
};

/** Creates objects in an order that holds, whatever else in the chart comes to depend on them. */
export class Emitter {
  constructor(
    private readonly scope: Construct,
    public last?: ApiObject,
  ) {}

  /** A plain ApiObject, because the typed classes drop the fields that a user's JSON patch adds. */
  add(id: string, manifest: unknown): ApiObject {
    const props = manifest as ApiObjectProps;
    const object = new ApiObject(this.scope, id, props);
    if (!props.metadata?.namespace && object.chart.namespace)
      object.addJsonPatch(JsonPatch.remove('/metadata/namespace'));
    if (this.last) object.addDependency(this.last);
    this.last = object;
    return object;
  }
}
