/** The Windows kubelets are simulated, and so is the Job's script. */
import { LONG_ROUTE, routeOf, START } from '../../support/routes';
import { NEW } from '../../support/synth';
import { withCluster } from '../harness/cluster';
import { begin, QUICK_GATE } from '../harness/drivers';
import { expectCleanFinish, expectNothingMoves } from '../harness/expectations';
import { agents, servers, windows } from '../harness/nodes';

const WINDOWS = ['windows-1', 'windows-2'];

test('a mixed cluster rolls to the end of a route, and then to a new revision alone', () =>
  withCluster(
    {
      suc: true,
      version: START,
      nodes: [...servers(1, { version: LONG_ROUTE[1] }), ...agents(1), ...windows(2)],
    },
    async (cluster) => {
      const { machines } = cluster.kubelets;
      const props = { ...routeOf(4), windowsNodes: { drain: true } };
      await begin(cluster, props);
      await expectCleanFinish(cluster, props);
      const inOrder = ['server-1', 'agent-1', ...WINDOWS];
      expect(cluster.observer.restarted).toEqual([...inOrder, ...inOrder]);
      expect([cluster.observer.mostNodesDown, [...cluster.observer.cordoned]]).toEqual([
        1,
        inOrder,
      ]);

      // One has had the revision by hand, which its kubelet cannot say.
      const version = props.version.replace('rke2r1', 'rke2r2');
      Object.assign(machines.get('windows-2'), { version, installed: version });
      await begin(cluster, { ...props, version });
      await expectCleanFinish(cluster, { version });
      expect(cluster.observer.restarted.slice(8)).toEqual(inOrder.slice(0, 3));
      expect(WINDOWS.map((name) => machines.get(name).version)).toEqual([version, version]);
      expect(await cluster.cli('check')).toMatchObject({
        code: 0,
        stdout: expect.stringContaining('No problems found'),
      });
    },
  ));

test('a Windows node that does not return halts the rollout', () =>
  withCluster(
    {
      suc: true,
      nodes: [...servers(1, { version: NEW }), ...windows(2, { restart: 'never-returns' })],
    },
    async (cluster) => {
      await begin(cluster, {
        version: NEW,
        windowsNodes: true,
        gate: { ...QUICK_GATE, timeout: '10s' },
      });
      await cluster.untilHeld(
        'windows-2',
        /halted: windows-1 was admitted over 10s ago and is not Ready/,
      );
      await expectNothingMoves(cluster);
      expect([cluster.observer.restarted, cluster.isComplete('verify-plan')]).toEqual([
        ['windows-1'],
        false,
      ]);
    },
  ));
