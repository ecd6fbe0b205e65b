import { indexBy } from '../rules/lists';
import type { Node, Taint } from '../rules/model';
import { OUR_PREFIX, RELEASE_ANNOTATION } from '../rules/names';
import { conditionOf, timeOf, type Raw } from './shapes';

type RawNode = Raw<
  { unschedulable: boolean; taints: Taint[] },
  { nodeInfo: { kubeletVersion?: string } }
>;

const PRESSURES = ['DiskPressure', 'MemoryPressure', 'PIDPressure'];

/** RKE2 lists its arguments, with config.yaml's among them, and its variables as JSON. */
function rke2FlagsOf(args: string, variables: string): string[] {
  const flags = args.matchAll(
    /"--(disable-[a-z-]+|[a-z-]+-image|cloud-provider-name)"(?!,"false")/g,
  );
  const fromVariables = variables.matchAll(/"RKE2_([A-Z_]+_IMAGE)"/g);
  return [...flags, ...fromVariables].map(([, name = '']) =>
    name.toLowerCase().replaceAll('_', '-'),
  );
}

function rke2ValuesOf(args: string, variables: string): Node['rke2Values'] {
  const flags = args.matchAll(
    /"--(profile|ingress-controller|system-default-registry)(?:","|=)([^"]*)"/g,
  );
  const fromVariables = variables.matchAll(
    /"RKE2_(?:CIS_)?(PROFILE|INGRESS_CONTROLLER|SYSTEM_DEFAULT_REGISTRY)":"([^"]*)"/g,
  );
  // A flag outranks a variable, so it comes last.
  const byName = indexBy([...fromVariables, ...flags], ([, name = '']) => [
    name.toLowerCase().replaceAll('_', '-'),
  ]);
  return Object.fromEntries(
    [...byName].map(([name, given]) => [
      name,
      given.flatMap(([, , value = '']) => value.split(',')),
    ]),
  );
}

export function toNode(raw: RawNode): Node {
  const { name, uid = '', resourceVersion = '', labels = {}, annotations = {} } = raw.metadata;
  const ours = Object.entries(annotations).filter(([key]) => key.startsWith(OUR_PREFIX));
  const args = annotations['rke2.io/node-args'] ?? '';
  const variables = annotations['rke2.io/node-env'] ?? '';
  const pressure = raw.status?.conditions?.find(
    ({ type, status }) => status === 'True' && PRESSURES.includes(type),
  );
  const reported = raw.status?.nodeInfo?.kubeletVersion ?? '';
  const release = annotations[RELEASE_ANNOTATION];
  const vote = conditionOf(raw, 'EtcdIsVoter');
  const lostVote = vote?.status === 'True' ? undefined : vote;
  return {
    name,
    uid,
    resourceVersion,
    labels,
    annotations: Object.fromEntries(ours),
    kubeletVersion: release?.startsWith(`${reported}+`) ? release : reported,
    ready: conditionOf(raw, 'Ready')?.status === 'True',
    readyChangedAt: timeOf(conditionOf(raw, 'Ready')?.lastTransitionTime),
    createdAt: timeOf(raw.metadata.creationTimestamp),
    pressure: pressure && { type: pressure.type, since: timeOf(pressure.lastTransitionTime) },
    nonVoter: lostVote && {
      reason: lostVote.reason ?? lostVote.status,
      since: timeOf(lostVote.lastTransitionTime) || undefined,
    },
    cordoned: raw.spec?.unschedulable === true,
    taints: raw.spec?.taints ?? [],
    hardened:
      /"--profile(","|=)cis/.test(args) && !args.includes('--pod-security-admission-config-file'),
    rke2Flags: rke2FlagsOf(args, variables),
    rke2Command: /"(server|agent)"/.exec(args)?.[1],
    rke2Values: rke2ValuesOf(args, variables),
  };
}
