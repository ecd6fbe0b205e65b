import type { CountOrPercent, ResourceQuery } from '../model';
import type { Blackout, Window } from '../schedule/window';

export const SETTINGS_FORMAT = 1;
export const DEFAULT_TIMEOUT = '30m';

export interface StageSettings {
  readonly plan: string;
  readonly concurrency: CountOrPercent;
  readonly soakMs?: number;
}

export interface FieldTest {
  /** Dot-separated, such as `status.ceph.health`. */
  readonly path: string;
  readonly values: readonly string[];
}

export interface Precondition extends ResourceQuery {
  readonly kind: string;
  readonly condition?: { readonly type: string; readonly status: string };
  readonly field?: FieldTest;
  /** Only the objects that pass this are tested. */
  readonly where?: FieldTest;
  readonly allowNone?: boolean;
}

/** What the construct tells the gates. They read it while they wait, so a change replaces no Job. */
export interface Settings {
  readonly format: number;
  readonly stages: readonly StageSettings[];
  readonly verifyPlan: string;
  readonly settleMs: number;
  readonly timeoutMs: number;
  readonly paused: boolean;
  readonly windows: readonly Window[];
  readonly blackouts: readonly Blackout[];
  readonly ignore: readonly string[];
  readonly waiveStops: readonly string[];
  readonly waitFor: readonly Precondition[];
  readonly etcdSnapshot: boolean;
  readonly imagePullPolicy: string;
}

/** Undefined unless the text is settings in the format that this release reads. */
export function parseSettings(text: string | undefined): Settings | undefined {
  try {
    const settings = JSON.parse(text ?? '') as Settings;
    return settings.format === SETTINGS_FORMAT ? settings : undefined;
  } catch {
    return undefined;
  }
}
