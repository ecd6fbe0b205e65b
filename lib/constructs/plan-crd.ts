import type { ApiObject } from 'cdk8s';
import { Construct } from 'constructs';
import { Emitter } from './emit';
import definition from './plan-crd.json';

/**
 * A small Plan CRD, so that Plans can be applied before the controller has started.
 *
 * SUC replaces the CRD with its own at each start, so Argo CD is told to skip this one and Flux only to create it.
 */
export class PlanCrd extends Construct {
  readonly definition: ApiObject;

  constructor(scope: Construct, id: string) {
    super(scope, id);
    const annotations = {
      'argocd.argoproj.io/hook': 'Skip',
      'kustomize.toolkit.fluxcd.io/ssa': 'IfNotPresent',
      'kustomize.toolkit.fluxcd.io/prune': 'disabled',
    };
    this.definition = new Emitter(this).add('Resource', {
      ...definition,
      metadata: { ...definition.metadata, annotations },
    });
  }
}
