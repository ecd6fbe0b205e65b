/** From hand-written Plans to the props that do the same, with the gate. */
import { rolloutFaults } from '../../constructs/props/parse';
import type { RawObject } from '../../kube/shapes';
import { formatDuration } from '../../rules/amounts';
import type { Plan } from '../../rules/model';
import { DEFAULT_NAMESPACE } from '../../rules/names';
import { isGated } from '../../rules/rollout/stages';
import { DAYS } from '../../rules/schedule/window';
import { asRelease } from '../../rules/versions/version';
import { namesOf, someOf } from '../../rules/wording';
import { CannotRun } from '../cannot-run';
import { isForServers } from '../checks/order';
import type { Source } from '../cluster/sources';
import { readSubject } from '../read-subject';
import type { Subject } from '../subject';
import { importController } from './controller';
import { Imported } from './imported';
import { importNodeSet } from './node-set';

const DEFAULT_IMAGE = 'rancher/rke2-upgrade';

/** By field of a Plan's spec, why it has no prop. */
const WITHOUT_PROP = {
  postCompleteDelay: 'The gate waits for health instead.',
  jobActiveDeadlineSecs: 'gate.timeout takes its place.',
  tolerations: 'Our Jobs tolerate every taint.',
  exclusive: "The gate counts other Plans' Jobs itself.",
  secrets: '',
  postCompleteLabels: '',
};

const seconds = (count?: number): string | undefined =>
  count && count > 0 ? formatDuration(count * 1000) : undefined;

function stageOf({ spec: { cordon = false, drain } }: Plan): object {
  if (!drain) return cordon ? {} : { cordon };
  const { timeout, force, ignoreDaemonSets, disableEviction, podSelector } = drain;
  const options = {
    // SUC reads a number as nanoseconds, which nobody has meant.
    timeout: typeof timeout === 'number' ? seconds(timeout) : timeout,
    gracePeriod: seconds(drain.gracePeriod),
    skipWaitForDeleteTimeout: seconds(drain.skipWaitForDeleteTimeout),
    deleteEmptyDirData: drain.deleteEmptydirData ?? drain.deleteLocalData,
    ...{ force, ignoreDaemonSets, disableEviction, podSelector },
  };
  return { drain: Object.values(options).some((one) => one !== undefined) ? options : true };
}

/** SUC also takes `7pm` and `19`. */
function timeOf(text = ''): string {
  const [, hours = '', rest = '', half] = /^(\d+)([:\d]*)([ap]m)?$/.exec(text) ?? [];
  const hour = half ? (Number(hours) % 12) + (half === 'pm' ? 12 : 0) : Number(hours);
  return hours ? `${String(hour).padStart(2, '0')}${rest || ':00'}` : text;
}

function windowOf({ spec: { window } }: Plan): object | undefined {
  const dayOf = (day: string): string =>
    DAYS.find((name, index) => name.startsWith(day) || day === String(index)) ?? day;
  return (
    window && {
      days: window.days?.map(dayOf) ?? [],
      start: timeOf(window.startTime),
      end: timeOf(window.endTime),
      timeZone: window.timeZone,
    }
  );
}

/** We have one for all stages. */
function shared<Value>(
  imported: Imported,
  plans: readonly Plan[],
  what: string,
  read: (plan: Plan) => Value | undefined,
): Value | undefined {
  const [first] = plans.filter((plan) => read(plan) !== undefined);
  if (!first) return undefined;
  const differing = plans.filter(
    (plan) => JSON.stringify(read(plan)) !== JSON.stringify(read(first)),
  );
  if (differing.length > 0)
    imported.leftOut(
      `the ${what} of ${someOf(namesOf(differing))}`,
      `That of ${first.name} now counts for all.`,
    );
  return read(first);
}

function importStages(imported: Imported, subject: Subject): void {
  const { plans } = subject;
  for (const [prop, role] of [
    ['servers', 'server'],
    ['agents', 'agent'],
  ] as const) {
    const [plan, ...others] = plans.filter(
      (one) => isForServers(one, subject) === (role === 'server'),
    );
    if (!plan) continue;
    const stage = {
      ...stageOf(plan),
      ...(role === 'agent' && { concurrency: plan.spec.concurrency || 1 }),
    };
    if (Object.keys(stage).length > 0) imported.set(prop, stage);
    imported.setIn('planNames', role, plan.name, `${role}-plan`);
    if (others.length > 0)
      imported.leftOut(
        `the order, concurrency and drain of ${someOf(namesOf(others))}`,
        `Their nodes go as those of ${plan.name} did; add pools to tell agents apart.`,
      );
  }
}

function importPlans(imported: Imported, subject: Subject, namespace: string): void {
  const { plans } = subject;
  const common = <Value>(what: string, read: (plan: Plan) => Value | undefined) =>
    shared(imported, plans, what, read);
  const target = common('target', ({ spec }) =>
    spec.version ? asRelease(spec.version) : spec.channel,
  );
  if (plans[0]?.spec.version) imported.set('version', target);
  else
    imported.set(
      'channel',
      target?.replace(/^https:\/\/update\.rke2\.io\/v1-release\/channels\//, ''),
    );
  imported.set('paused', true);
  imported.set('namespace', namespace, DEFAULT_NAMESPACE);
  importNodeSet(imported, subject);
  importStages(imported, subject);
  imported.set('window', common('window', windowOf));
  imported.set(
    'serviceAccountName',
    common('service account', ({ spec }) => spec.serviceAccountName),
    'system-upgrade',
  );
  imported.set(
    'priorityClassName',
    common('priority class', ({ spec }) => spec.priorityClassName),
    'system-node-critical',
  );
  imported.set(
    'imagePullSecrets',
    common('pull secrets', ({ spec }) => spec.imagePullSecrets && namesOf(spec.imagePullSecrets)),
  );

  const image =
    common('image', ({ spec }) => spec.upgrade?.image?.replace(/^docker\.io\//, '')) ??
    DEFAULT_IMAGE;
  const isMirrored = image.endsWith(`/${DEFAULT_IMAGE}`);
  if (isMirrored) imported.set('registry', image.slice(0, -DEFAULT_IMAGE.length - 1));
  else imported.setIn('images', 'upgrade', image, DEFAULT_IMAGE);
}

function noteWhatHasNoProp(imported: Imported, plans: readonly Plan[]): void {
  const having = (what: string, has: (plan: Plan) => boolean, why: string): void => {
    const names = namesOf(plans.filter(has));
    if (names.length > 0) imported.leftOut(`${what} of ${someOf(names)}`, why);
  };
  for (const [field, why] of Object.entries(WITHOUT_PROP))
    having(field, ({ spec }) => field in spec, why);
  having(
    'the prepare step',
    ({ spec }) => spec.prepare !== undefined && !spec.prepare.image?.includes('rke2-upgrade'),
    'Make it hooks.beforeNode.',
  );
  having(
    "the upgrade container's own settings",
    ({ spec }) => Object.keys(spec.upgrade ?? {}).length > 1,
    '',
  );
}

/** A value that the construct would refuse, such as a proxy's URL with a login, must not be written down. */
function dropRefused(imported: Imported): void {
  for (const { path, fix } of rolloutFaults(imported.props)) {
    const [prop = ''] = path;
    if (prop === 'nodeSelector')
      throw new CannotRun(`the Plans' selectors cannot be carried over: ${fix}`);
    delete imported.props[prop];
    imported.leftOut(path.join('.'), `Write ${prop} yourself: ${fix}.`);
  }
}

export async function importCluster(
  source: Source,
  files?: readonly RawObject[],
  namespace?: string,
): Promise<Imported> {
  const subject = await readSubject(source, ['plans', 'nodes'], files, namespace);
  const { plans } = subject;
  const [first] = plans;
  if (!first) throw new CannotRun('found no Plan that upgrades RKE2');
  if (plans.some(isGated)) throw new CannotRun('these Plans are ours already');
  const odd = plans.find((plan) => plan.mistyped.length > 0 || plan.namespace !== first.namespace);
  if (odd)
    throw new CannotRun(
      `${odd.name} has a faulty field, or is in another namespace; run check, or give -n`,
    );

  const imported = new Imported();
  importPlans(imported, subject, first.namespace);
  await importController(imported, first.namespace, source, files);
  noteWhatHasNoProp(imported, plans);
  dropRefused(imported);
  imported.notes.push(
    `Before you apply this, delete the Plan ${namesOf(plans).join(', ')}. It starts paused: see what check says will restart, and then set paused to false.`,
  );
  return imported;
}
