/** Whole rollouts on random clusters, in simulated time, judged by arithmetic that shares nothing with the rules. */
import fc from 'fast-check';
import { decide } from '../../../lib/rules/rollout/decide';
import { EMPTY_LEDGER, withSettled, withSettledOwners } from '../../../lib/rules/state/ledger';
import { ownersBack, whyUnsettled } from '../../../lib/rules/nodes/settling';
import { verificationHold } from '../../../lib/rules/rollout/verify';
import { agents, controlPlaneOnly, etcdOnly, servers } from '../../cluster/harness/nodes';
import {
  applied,
  configMapObject,
  gateObjects,
  HASH,
  nodeObjects,
  NOW,
  workloadObjects,
} from '../../support/objects';
import { rolloutOf } from '../../support/sources';
import { NEW, OLD, synth } from '../../support/synth';

const TAG = NEW.replace('+', '-');
const PLAN_OF = {
  etcd: 'etcd-plan',
  server: 'server-plan',
  'control-plane': 'server-plan',
  agent: 'agent-plan',
};
const upTo = (max: number, min = 0) => fc.integer({ min, max });

const clusters = fc.record({
  serverSpecs: fc.constantFrom(servers(1), servers(3), [...etcdOnly(3), ...controlPlaneOnly(2)]),
  agentCount: upTo(9, 2),
  zones: upTo(3, 1),
  concurrency: upTo(9, 1),
  restartTicks: fc.array(upTo(3, 1), { minLength: 14, maxLength: 14 }),
  order: upTo(1000),
  workloads: fc.array(
    fc.record({
      kind: fc.constantFrom('StatefulSet', 'Deployment', 'Cluster'),
      places: fc.array(upTo(13), { minLength: 1, maxLength: 8 }),
      warmUpTicks: upTo(5),
      pdb: fc.option(
        fc.oneof(fc.record({ maxUnavailable: upTo(3, 1) }), fc.record({ minAvailable: upTo(4) })),
        { nil: undefined },
      ),
    }),
    { minLength: 1, maxLength: 8 },
  ),
});

function mayLose({ kind, on, pdb }): number {
  const byPdb = pdb && (pdb.maxUnavailable ?? on.length - pdb.minAvailable);
  return byPdb ?? (kind === 'Deployment' ? Math.max(1, Math.floor(on.length / 4)) : 1);
}

const countOn = (on: string[], name: string) => on.filter((node) => node === name).length;

/** Such a workload rightly holds its node for ever. */
const hasQuorumOnOneNode = ({ kind, on }) =>
  kind !== 'Deployment' && on.length >= 3 && on.some((name) => countOn(on, name) * 2 > on.length);

async function roll({
  serverSpecs,
  agentCount,
  zones,
  concurrency,
  restartTicks,
  order,
  workloads: drawn,
}) {
  const nodes = [...serverSpecs, ...agents(agentCount)].map((spec, index) => ({
    ...spec,
    labels: { 'topology.kubernetes.io/zone': `z${index % zones}` },
    ticks: restartTicks[index],
    backAt: undefined as number,
  }));
  const workloads = drawn
    .map((workload, index) => ({
      ...workload,
      name: `app-${index}`,
      on: workload.places.map((place) => nodes[place % nodes.length].name),
    }))
    .filter((workload) => !hasQuorumOnOneNode(workload));
  const standing = [
    ...applied(synth({ version: NEW, agents: { concurrency } })),
    ...nodes.flatMap(({ role, name }) => gateObjects(PLAN_OF[role], name)),
  ];
  const backAt = (name: string) => nodes.find((node) => node.name === name).backAt;
  let [tick, ledger] = [0, EMPTY_LEDGER];

  // While a kubelet is away, its node and pods look as they did.
  const observe = () =>
    rolloutOf([
      ...standing,
      configMapObject('rke2-upgrade-ledger', { 'ledger.json': JSON.stringify(ledger) }),
      ...nodes.flatMap((node) =>
        nodeObjects({
          ...node,
          version: tick >= node.backAt ? NEW : OLD,
          cordoned: tick < node.backAt,
        }),
      ),
      ...workloads.flatMap((workload) =>
        workloadObjects({
          ...workload,
          down: workload.on.flatMap((name, index) =>
            tick >= backAt(name) && tick < backAt(name) + workload.warmUpTicks ? [index] : [],
          ),
        }),
      ),
    ]);

  function judge(admitted): void {
    const away = nodes.filter((node) => tick < node.backAt);
    expect(away.filter(({ role }) => role !== 'agent').length).toBeLessThanOrEqual(
      admitted.role === 'agent' ? 0 : 1,
    );
    expect(
      admitted.role !== 'agent' ||
        nodes.every((node) => node.role === 'agent' || node.backAt <= tick),
    ).toBe(true);
    expect(away.length).toBeLessThanOrEqual(concurrency);
    expect(new Set(away.map(({ labels }) => JSON.stringify(labels))).size).toBe(1);
    for (const workload of workloads.filter(({ on }) => on.includes(admitted.name))) {
      const down = workload.on.filter((name) => tick < backAt(name) + workload.warmUpTicks).length;
      // Where this node's own pods exceed the budget, they must be the only ones down.
      expect(down).toBeLessThanOrEqual(
        Math.max(mayLose(workload), countOn(workload.on, admitted.name)),
      );
    }
  }

  for (
    let rollout = await observe();
    verificationHold(rollout, TAG);
    tick++, rollout = await observe()
  ) {
    expect(tick).toBeLessThan(nodes.length * 10);
    for (const open of rollout.claims.values()) {
      ledger = withSettledOwners(ledger, open.claim, ownersBack(rollout, open));
      if (!whyUnsettled(rollout, open)) ledger = withSettled(ledger, open.claim, NOW);
    }
    if (rollout.claims.size > 0) rollout = await observe();
    for (const node of nodes
      .map((_, index) => nodes[(index + order * (tick + 1)) % nodes.length])
      .filter((one) => one.backAt === undefined)) {
      const plan = PLAN_OF[node.role];
      const decision = decide(rollout, {
        node: node.name,
        plan,
        hash: HASH,
        version: TAG,
        pod: `${plan}-${node.name}-${HASH}`,
      });
      if (decision.verdict !== 'admit') continue;
      [ledger, node.backAt] = [decision.ledger, tick + node.ticks];
      judge(node);
      rollout = await observe();
    }
  }
  expect(nodes.filter((node) => !(node.backAt <= tick))).toEqual([]);
}

test('no admission breaks a budget, the quorum, the order or the zone, and a healthy cluster finishes', () =>
  fc.assert(fc.asyncProperty(clusters, roll), { seed: 1, numRuns: 100 }));
