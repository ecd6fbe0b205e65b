/** What the checks have found on a host. It is kept on the Node, so that a waiver needs no new check. */
import { nodeRef, type Hold } from '../hold';
import type { Node } from '../model';
import { CHECKED_ANNOTATION, FINDINGS_ANNOTATION } from '../names';
import { leaveOut } from '../nodes/remedies';
import { isServer } from '../nodes/roles';
import { parseRelease } from '../versions/version';
import { HOST_CHECKS, type HostCheck } from './checks';

export const isChecked = (node: Node, version: string): boolean =>
  node.annotations[CHECKED_ANNOTATION] === version;

/** Such as `cgroup-v1,disk-space@1798891200000`. */
export const formatFindings = (names: readonly string[], at: number): string | null =>
  names.length > 0 ? `${names.join()}@${at}` : null;

export const checkedAt = ({ annotations }: Node): number =>
  Number(annotations[FINDINGS_ANNOTATION]?.split('@')[1]) || 0;

function recorded({ annotations }: Node): HostCheck[] {
  const names = annotations[FINDINGS_ANNOTATION]?.split(/[,@]/);
  return names ? HOST_CHECKS.filter(({ name }) => names.includes(name)) : [];
}

export function findingsOn(
  node: Node,
  version: string,
  waived: readonly string[] = [],
): HostCheck[] {
  const found = isChecked(node, version) ? recorded(node) : [];
  return found.filter(({ name }) => !waived.includes(name));
}

/** For `check`, which before the host has been looked at goes by what the Node shows. */
export function expectedFindings(
  node: Node,
  version: string,
  waived: readonly string[] = [],
): HostCheck[] {
  if (isChecked(node, version)) return findingsOn(node, version, waived);
  const minor = parseRelease(version)?.minor ?? 0;
  return HOST_CHECKS.filter(
    ({ name, from = 0, showsOn }) => minor >= from && !waived.includes(name) && showsOn?.(node),
  );
}

export const describeFinding = ({ name }: Node, { problem }: HostCheck): string =>
  `${name} ${problem}.`;

export function holdFor(node: Node, check: HostCheck): Hold {
  return {
    id: 'host',
    blocker: nodeRef(node),
    reason: describeFinding(node, check),
    advice: `${check.fix} If you know that it does not apply, add '${check.name}' to gate.waiveHostChecks.`,
    commands: isServer(node) ? [] : [leaveOut(node)],
    needsPerson: true,
  };
}

export function hostHold(
  node: Node,
  version: string,
  waived?: readonly string[],
): Hold | undefined {
  const failed = findingsOn(node, version, waived).find(({ onlyWarns }) => !onlyWarns);
  return failed && holdFor(node, failed);
}
