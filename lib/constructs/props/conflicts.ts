/** Props that are each valid but cannot work together. */
import { formatDuration } from '../../rules/amounts';
import { DAYS, isOvernight } from '../../rules/schedule/window';
import {
  byAge,
  completeVia,
  formatVia,
  release,
  skippedStop,
  skipsMinor,
} from '../../rules/versions/upgrade-path';
import { asTag } from '../../rules/versions/version';
import { stepsOf } from '../step-list';
import { imageAt, RELEASE_ROLES } from './declarations/images';
import type { CheckedRollout } from './declarations/rollout';
import { completeAgents, completePool } from './declarations/stages';
import type { Fault } from './faults';
import type { StageConfig } from './schema';

type Path = Fault['path'];
type Conflict = readonly [Path, string];

/** The props that passed their own checks. */
type Checked = Partial<CheckedRollout>;
type Given = Readonly<Record<string, unknown>>;

const NEEDS_GATE = 'this needs the gate; remove it, or remove gate: false';
const DRAIN_CORDONS = 'a drain always cordons; set drain: false, or remove this';
const INHERITS_NO_CORDON =
  'a drain always cordons, but agents.cordon is false; give this pool cordon: true, or remove this';

function* targetConflicts(given: Given, { channel, proxy }: Checked): Iterable<Conflict> {
  if (given.version === undefined && given.channel === undefined)
    yield [['version'], "give version, such as 'v1.34.10+rke2r1', or channel, such as 'v1.34'"];
  if (given.version !== undefined && given.channel !== undefined)
    yield [['channel'], 'give version or channel, not both: SUC would ignore the channel'];
  const needed = channel?.startsWith('https:') ? 'httpsProxy' : 'httpProxy';
  if (channel && proxy && !proxy[needed])
    yield [['proxy', needed], `the controller uses only this one for ${channel}; set it`];
}

function hopProblem(from: string, to: string, waived: readonly string[]): string | undefined {
  if (skipsMinor(release(from), release(to))) return `${from} to ${to} skips a minor version`;
  const { stop } = skippedStop(release(from), release(to), waived) ?? {};
  return stop && `${from} to ${to} skips the stop ${stop.name} (${stop.why})`;
}

function* viaConflicts({ via = [], version, channel, gate }: Checked): Iterable<Conflict> {
  if (via.length > 0 && channel)
    yield [['via'], 'a route needs a fixed end; give version in place of channel'];
  if (!version || gate === undefined) return;

  const waived = gate ? gate.waiveStops : [];
  const hops = via.map((from, index) => ({ from, to: via[index + 1] ?? version }));
  const back = hops.find(({ from, to }) => byAge(from, to) >= 0);
  const problem = back
    ? `${back.from} does not come before ${back.to}`
    : hops.map(({ from, to }) => hopProblem(from, to, waived)).find(Boolean);
  if (!problem) return;
  const [first] = via.filter((step) => byAge(step, version) < 0).sort(byAge);
  const right = first ? [first, ...completeVia(release(first), via, version, waived)] : [];
  yield [['via'], `${problem}; use ${formatVia(right)}`];
}

const drainsUncordoned = ({ cordon, drain }: Partial<StageConfig> = {}): boolean =>
  cordon === false && Boolean(drain);

function* stageConflicts(checked: Checked): Iterable<Conflict> {
  const { servers, agents, windowsNodes, pools = [], gate } = checked;
  if (windowsNodes && drainsUncordoned(windowsNodes))
    yield [['windowsNodes', 'cordon'], DRAIN_CORDONS];
  if (drainsUncordoned(servers)) yield [['servers', 'cordon'], DRAIN_CORDONS];
  if (drainsUncordoned(agents)) yield [['agents', 'cordon'], DRAIN_CORDONS];

  const ofAgents = agents && completeAgents(agents, gate !== false);
  for (const [index, pool] of pools.entries()) {
    if (!drainsUncordoned(ofAgents ? completePool(pool, ofAgents) : pool)) continue;
    // A pool that sets neither only repeats the conflict in `agents`.
    if (pool.cordon === false) yield [['pools', index, 'cordon'], DRAIN_CORDONS];
    else if (pool.drain) yield [['pools', index, 'drain'], INHERITS_NO_CORDON];
  }
}

function* nameConflicts(checked: Checked): Iterable<Conflict> {
  const { planNames, windowsNodes, via = [], pools = [] } = checked;
  const inUse = Object.entries(planNames ?? {}).filter(
    ([stage]) => stage !== 'windows' || windowsNodes,
  );
  const names: [Path, string][] = [
    ...inUse.map(([stage, name]): [Path, string] => [['planNames', stage], name]),
    ...pools.map(({ name }, index): [Path, string] => [['pools', index, 'name'], `${name}-plan`]),
  ];
  const taken = new Set(
    stepsOf(via, Boolean(windowsNodes)).flatMap(({ plan, windowsPlan = plan }) => [
      plan,
      windowsPlan,
    ]),
  );
  for (const [path, name] of names) {
    if (taken.has(name))
      yield [path, `another stage's Plan is already named ${name}; choose a different name`];
    taken.add(name);
  }
  const claimed = new Set<string>();
  for (const [
    index,
    {
      nodeLabel: { key, values },
    },
  ] of pools.entries()) {
    if (values.every((value) => claimed.has(`${key}=${value}`)))
      yield [
        ['pools', index, 'nodeLabel'],
        'earlier pools take all of these nodes; give it a value of its own',
      ];
    values.forEach((value) => claimed.add(`${key}=${value}`));
  }
}

function* gateConflicts(given: Given, checked: Checked): Iterable<Conflict> {
  if (given.gate !== false) {
    if (given.delay !== undefined)
      yield [['delay'], 'the gate waits for health instead; use gate.settle, or set gate: false'];
    return;
  }
  const { pools, blackoutDates, paused, servers, agents, window = [] } = checked;
  for (const [key, used] of Object.entries({
    pools: pools?.length,
    blackoutDates: blackoutDates?.length,
    paused,
    via: checked.via?.length,
    windowsNodes: checked.windowsNodes,
    etcdSnapshot: given.etcdSnapshot,
    hooks: checked.hooks,
    notify: checked.notify?.length,
    monitoring: checked.monitoring,
  })) {
    if (used) yield [[key], NEEDS_GATE];
  }
  for (const [key, stage] of Object.entries({ servers, agents })) {
    if (stage?.drain && stage.drain.when === 'minor') yield [[key, 'drain', 'when'], NEEDS_GATE];
  }
  for (const key of ['soak', 'approval'] as const)
    if (servers?.[key]) yield [['servers', key], NEEDS_GATE];
  if (typeof agents?.concurrency === 'string')
    yield [
      ['agents', 'concurrency'],
      'a percentage needs the gate; use a count, or remove gate: false',
    ];
  if (window.length > 1)
    yield [['window'], 'SUC takes one window; keep one, or remove gate: false'];
  else if (window.some((one) => isOvernight(one) && new Set(one.days).size < DAYS.length)) {
    yield [
      ['window'],
      'SUC would open it in the early hours of those days instead of the next; end it at 24:00, remove days, or remove gate: false',
    ];
  }
}

function* controllerConflicts(given: Given, { images, notify }: Checked): Iterable<Conflict> {
  if (given.controller !== false) return;
  const fix =
    'this is a setting of the controller, which controller: false leaves as it is; set it there';
  for (const key of notify?.length ? [] : ['proxy', 'caBundle'])
    if (given[key] !== undefined) yield [[key], fix];
  for (const key of ['controller', 'kubectl'] as const)
    if (images?.[key]) yield [['images', key], fix];
}

function* hookConflicts({ hooks = {}, gate }: Checked): Iterable<Conflict> {
  for (const [name, hook] of Object.entries(hooks)) {
    if (!gate || !hook || hook.timeout <= gate.timeout) continue;
    const [own, whole] = [hook.timeout, gate.timeout].map(formatDuration);
    yield [
      ['hooks', name, 'timeout'],
      `${own} is longer than gate.timeout (${whole}), which includes the hooks; change one`,
    ];
  }
}

function* imageConflicts({ images = {}, version, channel, via = [] }: Checked): Iterable<Conflict> {
  for (const role of RELEASE_ROLES) {
    const given = images[role];
    if (given === undefined) continue;
    const lacking = version ? [...via, version].filter((step) => !imageAt(given, step)) : [];
    if (channel && !imageAt(given))
      yield [
        ['images', role],
        'remove the tag or digest, which would override what the channel says',
      ];
    if (lacking.length > 0)
      yield [
        ['images', role],
        `it has no reference for ${lacking.map(asTag).join(', ')}; give one for each release, or remove the tag and digest`,
      ];
  }
}

export function conflicts(given: Given, checked: Checked): Fault[] {
  const found = [
    ...targetConflicts(given, checked),
    ...viaConflicts(checked),
    ...stageConflicts(checked),
    ...nameConflicts(checked),
    ...gateConflicts(given, checked),
    ...controllerConflicts(given, checked),
    ...hookConflicts(checked),
    ...imageConflicts(checked),
  ];
  return found.map(([path, fix]) => ({
    path,
    fix,
    value: path.reduce<unknown>((parent, key) => (parent as Given | undefined)?.[key], given),
  }));
}
