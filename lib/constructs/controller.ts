import type { ApiObject } from 'cdk8s';
import * as k8s from 'cdk8s-plus-27/lib/imports/k8s';
import { Construct } from 'constructs';
import { APP_NAME_LABEL, SUC_LABEL } from '../rules/names';
import { UNPRIVILEGED } from '../rules/security';
import { controllerEnv } from './controller-env';
import { controllerTrust, type Trust } from './controller-trust';
import type { Access } from './access';
import { Emitter, KEEP_ON_UNINSTALL } from './emit';
import { imageOf, pullSecretsOf } from './images';
import { limitRangeManifest, resourcesOf } from './resources';
import { onServers } from './on-servers';
import definition from './plan-crd.json';
import { parseControllerProps } from './props/parse';
import type { ControllerConfig } from './props/schema';
import type { SystemUpgradeControllerProps } from './props/types';
import { emitAccess, READ, rule, type Grant } from './rbac';

/** Upstream's name and selector, so that applying ours adopts an existing install. */
const NAME = 'system-upgrade-controller';
const ACCOUNT = 'rke2-upgrade-controller';
const SELECTOR = { [SUC_LABEL.controller]: NAME };
const LEAVE_DEAD_NODE_SECONDS = 300;

const grant = (namespace: string): Grant => ({
  name: ACCOUNT,
  namespace,
  serviceAccountName: ACCOUNT,
  inCluster: [
    rule('', ['nodes'], [...READ, 'update']),
    rule('', ['namespaces'], ['get'], ['kube-system']),
    // Events about its node land in the default namespace.
    rule('', ['events'], ['create', 'patch']),
    // It looks for each Plan's Jobs in every namespace.
    rule('batch', ['jobs'], READ),
    rule('apiextensions.k8s.io', ['customresourcedefinitions'], ['list', 'create']),
    rule(
      'apiextensions.k8s.io',
      ['customresourcedefinitions'],
      ['get', 'update'],
      [definition.metadata.name],
    ),
  ],
  inNamespace: [
    rule('batch', ['jobs'], ['create', 'patch', 'update', 'delete']),
    rule('', ['secrets'], READ),
    rule('upgrade.cattle.io', ['plans'], READ),
    rule('upgrade.cattle.io', ['plans/status'], ['update']),
    rule('coordination.k8s.io', ['leases'], ['create']),
    rule('coordination.k8s.io', ['leases'], ['get', 'update'], [NAME]),
  ],
});

function podSpec(config: ControllerConfig, trust: Trust): k8s.PodSpec {
  return {
    serviceAccountName: ACCOUNT,
    priorityClassName: 'system-cluster-critical',
    imagePullSecrets: pullSecretsOf(config),
    ...onServers(NAME, LEAVE_DEAD_NODE_SECONDS),
    containers: [
      {
        name: NAME,
        image: imageOf('controller', config),
        imagePullPolicy: config.imagePullPolicy,
        env: [...controllerEnv(config), ...trust.env],
        resources: resourcesOf(config.resources.controller),
        securityContext: UNPRIVILEGED,
        volumeMounts: [...trust.mounts, { name: 'tmp', mountPath: '/tmp' }],
      },
    ],
    volumes: [...trust.volumes, { name: 'tmp', emptyDir: {} }],
  };
}

/** Rancher's system-upgrade-controller with its namespace and RBAC, and no Plans. */
export class SystemUpgradeController extends Construct {
  readonly namespace: ApiObject;
  /** It gives the Jobs their resources. */
  readonly limitRange: ApiObject;
  readonly access: Access;
  /** The parts of `caBundle`. */
  readonly caConfigMaps: readonly ApiObject[];
  readonly deployment: ApiObject;
  /** The images that it and its Jobs' cordon and drain steps pull. */
  readonly images: readonly string[];

  constructor(scope: Construct, id: string, props: SystemUpgradeControllerProps = {}) {
    super(scope, id);
    const config = parseControllerProps(this.node.path, props);
    const { namespace } = config;
    const trust = controllerTrust(config);
    const emitter = new Emitter(this);

    const labels = Object.fromEntries(
      ['enforce', 'audit', 'warn'].map((mode) => [
        `pod-security.kubernetes.io/${mode}`,
        'privileged',
      ]),
    );
    this.namespace = emitter.add(
      'Namespace',
      k8s.KubeNamespace.manifest({
        metadata: { name: namespace, labels, annotations: KEEP_ON_UNINSTALL },
      }),
    );
    this.limitRange = emitter.add('LimitRange', limitRangeManifest(config));
    this.access = emitAccess(emitter, grant(namespace));
    this.caConfigMaps = trust.configMaps.map((manifest, index) =>
      emitter.add(`CaBundle${index + 1}`, manifest),
    );
    this.deployment = emitter.add(
      'Resource',
      k8s.KubeDeployment.manifest({
        metadata: { name: NAME, namespace },
        spec: {
          selector: { matchLabels: SELECTOR },
          strategy: { type: 'Recreate' },
          // By then it has installed its CRD, which Argo CD's next wave needs.
          minReadySeconds: 15,
          template: {
            metadata: {
              labels: {
                ...config.podLabels,
                ...SELECTOR,
                [APP_NAME_LABEL]: NAME,
                'app.kubernetes.io/component': 'controller',
              },
              annotations: trust.podAnnotations,
            },
            spec: podSpec(config, trust),
          },
        },
      }),
    );
    this.images = [imageOf('controller', config), imageOf('kubectl', config)];
  }
}
