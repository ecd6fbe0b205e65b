/** Longhorn's and Rook's objects, with the fields that their controllers were read to write. */

const longhorn = (kind: string, name: string, spec: object, status: object) => ({
  apiVersion: 'longhorn.io/v1beta2',
  kind,
  metadata: { name, namespace: 'default' },
  spec,
  status,
});

export interface VolumeSpec {
  name: string;
  /** The nodes of its replicas. It is attached to the first. */
  on: string[];
  state?: string;
  robustness?: string;
  /** The nodes on which its replica has failed. */
  failedOn?: string[];
  degradedAt?: string;
}

export function volumeObjects(spec: VolumeSpec): any[] {
  const { name, on, state = 'attached', failedOn = [], degradedAt = '' } = spec;
  const { robustness = failedOn.length > 0 ? 'degraded' : 'healthy' } = spec;
  const nodeID = state === 'detached' ? '' : on[0];
  const replicaOn = (node: string) => {
    const hasFailed = failedOn.includes(node);
    return longhorn(
      'Replica',
      `${name}-r-${node}`,
      { volumeName: name, nodeID: node, healthyAt: 'then', failedAt: hasFailed ? 'then' : '' },
      { currentState: hasFailed || !nodeID ? 'stopped' : 'running' },
    );
  };
  return [
    longhorn(
      'Volume',
      name,
      { numberOfReplicas: on.length, nodeID },
      { state, robustness, currentNodeID: nodeID, lastDegradedAt: degradedAt },
    ),
    ...on.map(replicaOn),
  ];
}

export const cephObject = (ceph: object, spec = {}) => ({
  apiVersion: 'ceph.rook.io/v1',
  kind: 'CephCluster',
  metadata: { name: 'ceph', namespace: 'default' },
  spec,
  status: { ceph },
});
