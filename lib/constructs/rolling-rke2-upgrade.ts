import { Chart, type ApiObject } from 'cdk8s';
import { Construct } from 'constructs';
import { taggedAs } from '../rules/versions/version';
import { SystemUpgradeController } from './controller';
import { bundleTrust } from './controller-trust';
import type { Access } from './access';
import { Emitter } from './emit';
import { gateGrant } from './gate-access';
import {
  gateCodeManifest,
  gateDeploymentManifest,
  gateSettingsManifest,
  priorityClassManifest,
} from './gate-objects';
import { imageOf, releaseImageOf } from './images';
import { jobGrant } from './job-access';
import { limitRangeManifest } from './resources';
import { podMonitorManifest, prometheusRuleManifest } from './monitoring';
import { PlanCrd } from './plan-crd';
import { stagePlanManifest, stepPlanManifests, verifyPlanManifest } from './plans';
import type { ReleaseRole } from './props/declarations/images';
import { parseRolloutProps } from './props/parse';
import type { RollingRke2UpgradeProps, SystemUpgradeControllerProps } from './props/types';
import { emitAccess } from './rbac';
import { stagesOf } from './stage-list';

function controllerProps(
  props: RollingRke2UpgradeProps,
  hostCertificates: boolean,
): SystemUpgradeControllerProps {
  const {
    namespace,
    proxy,
    caBundle,
    registry,
    images,
    imagePullSecrets,
    imagePullPolicy,
    podLabels,
    resources,
    controller,
  } = props;
  const own = typeof controller === 'object' ? controller : {};
  return {
    ...own,
    hostCertificates,
    namespace,
    proxy,
    caBundle,
    registry,
    images,
    imagePullSecrets,
    imagePullPolicy,
    podLabels,
    resources,
  };
}

/** Rolls every Linux node of an RKE2 cluster to a version: servers first, and each node only when the cluster can afford it. */
export class RollingRke2Upgrade extends Construct {
  readonly crd?: PlanCrd;
  readonly controller?: SystemUpgradeController;
  /** The Jobs' service account and RBAC. */
  readonly jobAccess: Access;
  /** The gate's service account and RBAC. */
  readonly gateAccess?: Access;
  readonly gateCode?: ApiObject;
  readonly gateSettings?: ApiObject;
  readonly gateDeployment?: ApiObject;
  /** Of the pods that only check or wait. */
  readonly priorityClass?: ApiObject;
  readonly podMonitor?: ApiObject;
  readonly prometheusRule?: ApiObject;
  /** By name, in the order in which they run. */
  readonly plans: Readonly<Record<string, ApiObject>>;
  /** Every image to mirror, beside RKE2's own. With a channel, the upgrade image has no tag: each release is one. */
  readonly images: readonly string[];

  constructor(scope: Construct, id: string, props: RollingRke2UpgradeProps) {
    super(scope, id);
    const config = parseRolloutProps(this.node.path, props);
    this.refuseSecondRollout();
    const { gate, version, namespace, monitoring } = config;
    const stages = stagesOf(config);

    if (config.crd) this.crd = new PlanCrd(this, 'Crd');
    if (config.controller !== false)
      this.controller = new SystemUpgradeController(
        this,
        'Controller',
        controllerProps(props, config.controller.hostCertificates),
      );
    if (this.crd) this.controller?.namespace.addDependency(this.crd.definition);

    const emitter = new Emitter(this, this.controller?.deployment ?? this.crd?.definition);
    this.jobAccess = emitAccess(emitter, jobGrant(config, stages));
    // Unless it is asked for, a namespace that is someone else's gets none.
    if (!this.controller && props.resources?.jobs)
      emitter.add('LimitRange', limitRangeManifest(config));
    if (gate) {
      this.gateAccess = emitAccess(emitter, gateGrant(namespace, gate, stages), 'OfGate');
      this.priorityClass = emitter.add('PriorityClass', priorityClassManifest());
      this.gateCode = emitter.add('GateCode', gateCodeManifest(config));
      this.gateSettings = emitter.add('GateSettings', gateSettingsManifest(config, gate, stages));
      if (!this.controller)
        for (const [index, manifest] of bundleTrust(config).configMaps.entries())
          emitter.add(`CaBundle${index + 1}`, manifest);
      this.gateDeployment = emitter.add('Gate', gateDeploymentManifest(config));
    }
    if (gate && monitoring) {
      this.podMonitor = emitter.add('PodMonitor', podMonitorManifest(namespace, monitoring));
      this.prometheusRule = emitter.add(
        'PrometheusRule',
        prometheusRuleManifest(namespace, monitoring, gate),
      );
    }
    const manifests = stepPlanManifests(config, stages);
    for (const stage of stages)
      manifests.push([stage.plan, stagePlanManifest(config, stage, stages)]);
    if (gate) manifests.push([config.planNames.verify, verifyPlanManifest(config)]);
    this.plans = Object.fromEntries(
      manifests.map(([name, manifest]) => [name, emitter.add(`Plan-${name}`, manifest)]),
    );

    const ofEachStep = (role: ReleaseRole): string[] =>
      (version ? [...config.via, version] : [undefined]).flatMap((step) => {
        const image = releaseImageOf(role, config, step);
        return image && step ? taggedAs(image, step) : (image ?? []);
      });
    this.images = [
      ...(this.controller?.images ?? []),
      ...ofEachStep('upgrade'),
      ...(config.windowsNodes ? ofEachStep('windowsUpgrade') : []),
      ...(gate ? [imageOf('gate', config), ...ofEachStep('runtime')] : []),
      ...new Set(Object.values(config.hooks ?? {}).flatMap((hook) => hook?.image ?? [])),
    ];
  }

  private refuseSecondRollout(): void {
    const chart = Chart.of(this);
    const first = chart.node
      .findAll()
      .find(
        (other) =>
          other !== this && other instanceof RollingRke2Upgrade && Chart.of(other) === chart,
      );
    if (!first) return;
    throw new Error(
      `${this.node.path} is a second RollingRke2Upgrade in its chart, after ${first.node.path}. ` +
        'Two in one cluster would spend the same budgets. Use pools to treat some nodes differently, ' +
        'or give each cluster a chart of its own.',
    );
  }
}
