import type { WorkloadRef } from '../model';

/** A Longhorn volume or a Ceph cluster. It may have one of its nodes away. */
export interface Store {
  readonly subject: WorkloadRef;
  readonly nodes: ReadonlySet<string>;
  readonly trouble?: StoreTrouble;
}

export interface StoreTrouble {
  /** Phrased to follow the store's name. */
  readonly what: string;
  readonly advice: string;
  readonly since?: number;
  /** The nodes whose share of it is known to be down. */
  readonly downOn?: readonly string[];
  /** Nothing is known to be amiss: its health has not been read since a restart. */
  readonly isOnlyStale?: boolean;
}
