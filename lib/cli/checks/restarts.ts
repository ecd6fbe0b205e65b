/** What each node's restart would meet on its host, and what it would cost however long it waited. */
import type { HostCheck } from '../../rules/hosts/checks';
import { describeFinding, expectedFindings, holdFor, resultsOn } from '../../rules/hosts/findings';
import type { Node, Plan } from '../../rules/model';
import { drainFor } from '../../rules/nodes/drain';
import { isBehind } from '../../rules/versions/route';
import { isGated, targetOf } from '../../rules/rollout/stages';
import { twoMembersNote } from '../../rules/schedule/concurrency';
import { isNewMinor, parseRelease } from '../../rules/versions/version';
import { counted } from '../../rules/wording';
import { finding, type Finding } from '../finding';
import type { Subject } from '../subject';
import { mergeByCause, type Keyed } from './workloads';

function hostFinding(node: Node, check: HostCheck, plan: Plan, target: string): Finding {
  const cause = describeFinding(node, check);
  if (check.onlyWarns) return finding('rpm-install', cause, check.fix);
  const id = check.name === 'ingress-nginx' ? check.name : 'host-check';
  const fix = isGated(plan) ? holdFor(node, check, target).advice : check.fix;
  const caveat = resultsOn(node).has(target) ? '' : ' That is how RKE2 last started there.';
  return finding(id, cause + caveat, fix ?? '');
}

function* findingsOn(node: Node, plan: Plan, target: string, subject: Subject): Iterable<Keyed> {
  const rollout = subject.rolloutOf(plan);
  const steps = rollout?.route.destination ? rollout.route.stepsOf(node) : [target];
  for (const step of steps) {
    for (const check of expectedFindings(node, step, rollout?.settings.waiveHostChecks))
      yield [node, check.name, hostFinding(node, check, plan, step)];
  }
  const note = twoMembersNote(subject, node);
  if (note) yield [node, '', finding('two-etcd-members', note, 'Add a third server first.')];
}

function undrainedFinding(subject: Subject, behind: readonly [Node, Plan, string][]): Finding[] {
  const isUndrained = ([node, plan, target]: [Node, Plan, string]): boolean => {
    const rollout = subject.rolloutOf(plan);
    return rollout ? !drainFor(rollout, node, target) : !isGated(plan) && !plan.spec.drain;
  };
  const undrained = behind
    .filter(([node, , target]) => isNewMinor(node.kubeletVersion, target))
    .filter(isUndrained);
  if (!undrained[0]) return [];
  const nodes = undrained.map(([node]) => node);
  const cause = `${counted(nodes.length, 'node')} would go to another minor with no drain. RKE2's own example does that, but Kubernetes asks for one, and containers may restart in place.`;
  const paste = isGated(undrained[0][1]) ? "drain: { when: 'minor' }" : 'drain: {}';
  return [finding('minor-undrained', cause, 'To drain them, give their stage:', { nodes, paste })];
}

export function checkRestarts(subject: Subject): Finding[] {
  const behind = subject.plans.flatMap((plan) => {
    const target = targetOf(plan) ?? '';
    const nodes = parseRelease(target) ? subject.nodesOf(plan) : [];
    return nodes
      .filter((node) => isBehind(node, target))
      .map((node): [Node, Plan, string] => [node, plan, target]);
  });
  const found = behind.flatMap((one) => [...findingsOn(...one, subject)]);
  return [...mergeByCause(found), ...undrainedFinding(subject, behind)];
}
