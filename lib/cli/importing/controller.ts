/** The props that the old controller's settings call for. */
import { configMap, controllers } from '../../kube/resources';
import { toConfigMap, type RawObject } from '../../kube/shapes';
import { someOf } from '../../rules/wording';
import { collect, type Collection } from '../cluster/collections';
import type { Source } from '../cluster/sources';
import type { Imported } from './imported';

interface Variable {
  readonly name: string;
  readonly value?: string;
  readonly valueFrom?: { readonly secretKeyRef?: { readonly name: string; readonly key: string } };
}

interface Container {
  readonly image?: string;
  readonly env?: readonly Variable[];
  readonly envFrom?: readonly { readonly configMapRef?: { readonly name: string } }[];
  readonly resources?: { readonly requests?: object; readonly limits?: object };
}

interface RawDeployment extends RawObject {
  readonly spec?: {
    readonly template?: {
      readonly spec?: {
        readonly containers?: readonly Container[];
        readonly volumes?: readonly {
          readonly name: string;
          readonly hostPath?: object;
          readonly emptyDir?: object;
        }[];
      };
    };
  };
}

const NAME = 'system-upgrade-controller';
/** We set these ourselves, to what the gate needs. */
const OURS =
  /^SYSTEM_UPGRADE_(CONTROLLER_(NAME|NAMESPACE|NODE_NAME|LEADER_ELECT|THREADS)|JOB_(ACTIVE_DEADLINE|BACKOFF|IMAGE_PULL|KUBECTL|PRIVILEGED|TTL))/;

async function find<T>(
  collection: Collection<T>,
  source: Source,
  files: readonly RawObject[],
): Promise<T[]> {
  const live = await source.read(collection);
  return [...collect(collection, files), ...('unavailable' in live ? [] : live)];
}

async function variablesOf(
  { env = [], envFrom = [] }: Container,
  namespace: string,
  source: Source,
  files: readonly RawObject[],
) {
  const variables = new Map<string, Variable>();
  for (const name of envFrom.flatMap(({ configMapRef }) => configMapRef?.name ?? [])) {
    const includes = ({ metadata }: RawObject): boolean => metadata.name === name;
    const resource = { ...configMap(namespace, name), convert: toConfigMap };
    const [found] = await find({ kind: 'ConfigMap', resource, includes }, source, files);
    for (const [key, value] of Object.entries(found?.data ?? {}))
      variables.set(key.toUpperCase(), { name: key, value });
  }
  for (const variable of env) variables.set(variable.name.toUpperCase(), variable);
  return variables;
}

export async function importController(
  imported: Imported,
  namespace: string,
  source: Source,
  files: readonly RawObject[] = [],
): Promise<void> {
  const resource = { ...controllers('Deployment'), convert: (raw: RawDeployment) => raw };
  const deployments = await find({ kind: 'Deployment', resource }, source, files);
  const controller = deployments.find(
    ({ metadata, spec }) =>
      (metadata.namespace ?? namespace) === namespace &&
      [metadata.name, spec?.template?.spec?.containers?.[0]?.image].some((one) =>
        one?.includes(NAME),
      ),
  );
  const { containers: [container] = [], volumes = [] } = controller?.spec?.template?.spec ?? {};
  if (!controller || !container)
    return imported.leftOut(
      "the controller's settings",
      'It was not found: add any proxy, CA or registry.',
    );
  if (
    controller.metadata.name !== NAME ||
    controller.metadata.labels?.['app.kubernetes.io/managed-by'] === 'Helm'
  ) {
    imported.set('controller', false);
    return void imported.notes.push(
      `${controller.metadata.name} is installed in a way of its own, so it stays as it is.`,
    );
  }

  const variables = await variablesOf(container, namespace, source, files);
  const take = (name: string) => {
    const { value, valueFrom: { secretKeyRef: secret } = {} } = variables.get(name) ?? {};
    variables.delete(name);
    return secret ? { secretName: secret.name, key: secret.key } : value || undefined;
  };
  imported.setIn('proxy', 'httpsProxy', take('HTTPS_PROXY'));
  imported.setIn('proxy', 'httpProxy', take('HTTP_PROXY'));
  const direct = take('NO_PROXY');
  if (imported.props.proxy && typeof direct === 'string')
    imported.setIn('proxy', 'noProxy', direct.split(/[\s,]+/).filter(Boolean));
  imported.setIn(
    'controller',
    'pollingInterval',
    take('SYSTEM_UPGRADE_PLAN_POLLING_INTERVAL'),
    '15m',
  );
  imported.setIn('controller', 'debug', take('SYSTEM_UPGRADE_CONTROLLER_DEBUG') === 'true', false);
  if (container.resources?.limits ?? container.resources?.requests)
    imported.setIn('resources', 'controller', container.resources);

  const others = [...variables.keys()].filter((name) => !OURS.test(name));
  if (others.length > 0) imported.leftOut(`the controller's ${someOf(others, 10)}`);
  const mounted = volumes
    .filter(({ hostPath, emptyDir }) => !hostPath && !emptyDir)
    .map(({ name }) => name);
  if (mounted.length > 0)
    imported.leftOut(`the controller's volume ${someOf(mounted)}`, 'For a CA, set caBundleFile.');
  imported.leftOut(
    `the controller's image, ${container.image?.split('/').at(-1)}`,
    'To keep it, set images.controller.',
  );
}
