/** What the checks have found on a host. It is kept on the Node, so that a waiver needs no new check. */
import { nodeRef, type Hold } from '../hold';
import type { Node } from '../model';
import { CHECKED_ANNOTATION, FINDINGS_ANNOTATION } from '../names';
import { leaveOut } from '../nodes/remedies';
import { isServer } from '../nodes/roles';
import type { Changes } from '../rollout/actions';
import { asRelease, parseRelease } from '../versions/version';
import { HOST_CHECKS, type HostCheck } from './checks';

export interface CheckResult {
  readonly failed: readonly string[];
  /** Known only if something failed. */
  readonly at: number;
}

const known = new WeakMap<Node, ReadonlyMap<string, CheckResult>>();

/** By the version that the host was checked for. */
export function resultsOn(node: Node): ReadonlyMap<string, CheckResult> {
  const stored = known.get(node);
  if (stored) return stored;
  const words = (key: string): string[] => node.annotations[key]?.split(' ') ?? [];
  const results = new Map<string, CheckResult>();
  for (const version of words(CHECKED_ANNOTATION)) results.set(version, { failed: [], at: 0 });
  for (const word of words(FINDINGS_ANNOTATION)) {
    const [version = '', names = '', at] = word.split(/[=@]/);
    if (results.has(version))
      results.set(version, { failed: names.split(','), at: Number(at) || 0 });
  }
  known.set(node, results);
  return results;
}

export function annotationsFor(results: ReadonlyMap<string, CheckResult>): Changes {
  const findings = [...results]
    .filter(([, { failed }]) => failed.length > 0)
    .map(([version, { failed, at }]) => `${version}=${failed.join()}@${at}`);
  return {
    [CHECKED_ANNOTATION]: [...results.keys()].join(' ') || null,
    [FINDINGS_ANNOTATION]: findings.join(' ') || null,
  };
}

export function findingsOn(
  node: Node,
  versions: readonly string[],
  waived: readonly string[] = [],
): HostCheck[] {
  const names = versions.flatMap((version) => resultsOn(node).get(version)?.failed ?? []);
  if (names.length === 0) return [];
  return HOST_CHECKS.filter(({ name }) => names.includes(name) && !waived.includes(name));
}

/** For `check`, which before the host has been looked at goes by what the Node shows. */
export function expectedFindings(
  node: Node,
  version: string,
  waived: readonly string[] = [],
): HostCheck[] {
  if (resultsOn(node).has(version)) return findingsOn(node, [version], waived);
  const minor = parseRelease(version)?.minor ?? 0;
  return HOST_CHECKS.filter(
    ({ name, from = 0, showsOn }) => minor >= from && !waived.includes(name) && showsOn?.(node),
  );
}

export const describeFinding = ({ name }: Node, { problem }: HostCheck): string =>
  `${name} ${problem}.`;

export function holdFor(node: Node, check: HostCheck, version: string): Hold {
  return {
    id: 'host',
    blocker: nodeRef(node),
    reason: `${describeFinding(node, check)} That stops ${asRelease(version)}.`,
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
  const failed = findingsOn(node, [version], waived).find(({ onlyWarns }) => !onlyWarns);
  return failed && holdFor(node, failed, version);
}
