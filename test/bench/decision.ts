/** One look by the gate, and a forecast, on a large cluster in memory. Usage: decision.ts [NODES...] */
import { collect, COLLECTIONS } from '../../build/lib/cli/cluster/collections';
import { takeSnapshot } from '../../build/lib/cli/cluster/snapshot';
import { buildForecast } from '../../build/lib/cli/forecast/report';
import { Subject } from '../../build/lib/cli/subject';
import { reconcile } from '../../build/lib/rules/rollout/reconcile';
import { agents, servers } from '../cluster/harness/nodes';
import { ledgerObject, NOW, sceneObjects, TAG } from '../support/objects';
import { NEW } from '../support/synth';
import { largeCluster } from './large-cluster';
import { median } from './report';

const ROUNDS = 7;
const FIRST_AGENT_HAS_SETTLED = { version: TAG, settledAt: { 'agent-plan': NOW - 1000 } };

function objectsFor(size: number, props: object) {
  const workloads = [...largeCluster(size)].flatMap(([plural, object]) =>
    plural === 'minions' ? [] : object,
  );
  const nodes = [...servers(3, { version: NEW }), ...agents(size - 3)];
  const more = [ledgerObject([], FIRST_AGENT_HAS_SETTLED)];
  return [...sceneObjects({ nodes, props, more }), ...workloads];
}

async function subjectOf(objects) {
  const read = async (collection) => collect(collection, objects);
  const snapshot = await takeSnapshot({ read, now: () => NOW }, Object.keys(COLLECTIONS));
  return new Subject(snapshot, snapshot.plans);
}

function timed(label: string, work: () => any, rounds = ROUNDS) {
  let result;
  const times = Array.from({ length: rounds }, () => {
    const began = performance.now();
    result = work();
    return performance.now() - began;
  });
  console.log(`  ${label}: ${median(times).toFixed(0)} ms`);
  return result;
}

function changeNodes(objects, actions): void {
  const nodes = new Map<string, any>(
    objects.filter(({ kind }) => kind === 'Node').map((node) => [node.metadata.name, node]),
  );
  const merged = (before, changes) =>
    Object.fromEntries(Object.entries({ ...before, ...changes }).filter(([, one]) => one !== null));
  for (const { node, ...change } of actions.filter(({ type }) => type === 'change-node')) {
    const { metadata, spec } = nodes.get(node.name);
    metadata.labels = merged(metadata.labels, change.labels);
    metadata.annotations = merged(metadata.annotations, change.annotations);
    spec.unschedulable = change.cordoned ?? spec.unschedulable;
  }
}

/** Each look meets what the one before has done. */
async function timeLooks(objects, labels: string[]): Promise<void> {
  let ledger;
  for (const label of labels) {
    const subject = await subjectOf(objects);
    const rollout = subject.rolloutOf(subject.plans[0]);
    const state = { ledger: ledger ?? rollout.ledger, timers: new Map() };
    const outcome = timed(label, () => reconcile(rollout, state));
    ledger = outcome.state.ledger;
    changeNodes(objects, outcome.actions);
  }
  console.log(`    with ${ledger.claims.length} nodes under way`);
}

async function main(): Promise<void> {
  const sizes = process.argv.slice(2).map(Number);
  for (const size of sizes.length > 0 ? sizes : [1000, 5000]) {
    console.log(`${size} nodes`);
    await timeLooks(objectsFor(size, { paused: true }), ['paused']);
    const objects = objectsFor(size, { agents: { concurrency: '25%' } });
    const subject = await subjectOf(objects);
    timed('forecast', () => buildForecast(subject), 1);
    await timeLooks(objects, ['admitting', 'cordoning', 'labelling', 'awaiting the restarts']);
  }
}

void main();
