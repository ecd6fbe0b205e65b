import { agents, servers } from '../../cluster/harness/nodes';
import { applied, type Scene } from '../../support/objects';
import { find, NEW } from '../../support/synth';

export const CONTROL_PLANE = 'node-role.kubernetes.io/control-plane';
export const NODES = [...servers(3), ...agents(3)];

const plan = (name: string, matchExpressions: object[], more = {}) => ({
  apiVersion: 'upgrade.cattle.io/v1',
  kind: 'Plan',
  metadata: { name, namespace: 'system-upgrade' },
  spec: {
    version: NEW,
    concurrency: 1,
    cordon: true,
    serviceAccountName: 'system-upgrade',
    nodeSelector: { matchExpressions },
    upgrade: { image: 'rancher/rke2-upgrade' },
    ...more,
  },
});

/** A cluster whose Plans are as people write them, and sound until `change` has been at their specs. */
export function handWritten(
  change: (agent, server, objects: any[]) => unknown = () => undefined,
  scene: Partial<Scene> = {},
): Scene {
  return {
    nodes: NODES,
    props: { gate: false },
    ...scene,
    edit(objects) {
      const plans = [
        plan('server-plan', [{ key: CONTROL_PLANE, operator: 'Exists' }]),
        plan('agent-plan', [{ key: CONTROL_PLANE, operator: 'DoesNotExist' }], {
          prepare: { image: 'rancher/rke2-upgrade', args: ['prepare', 'server-plan'] },
        }),
      ];
      objects.splice(
        0,
        objects.length,
        ...objects.filter(({ kind }) => kind !== 'Plan'),
        ...applied(plans).slice(0, 2),
      );
      change(
        find(objects, 'Plan', 'agent-plan').spec,
        find(objects, 'Plan', 'server-plan').spec,
        objects,
      );
    },
  };
}
