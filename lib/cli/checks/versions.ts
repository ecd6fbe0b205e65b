/** Whether the cluster can go from what it runs to the target. */
import type { Node, Plan } from '../../rules/model';
import { notRke2, serverLeftBehind } from '../../rules/versions/refusals';
import { isServer, isWindows } from '../../rules/nodes/roles';
import { isGated, targetOf } from '../../rules/rollout/stages';
import { statefulSetsAtRisk } from '../../rules/versions/harmful-release';
import { pathRefusal, type PathRefusal } from '../../rules/versions/path-refusal';
import {
  asRelease,
  isNewMinor,
  parseKubeletVersion,
  parseRelease,
  standing,
} from '../../rules/versions/version';
import { namesOf, shellWord, someOf } from '../../rules/wording';
import { finding, findingFor, type Finding } from '../finding';
import type { Subject } from '../subject';
import { removedApis } from './removed-apis';

const RKE2_POLICIES = [
  'global-unrestricted-psp',
  'global-restricted-psp',
  'system-unrestricted-psp',
  'svclb-default-psp',
];
const POLICIES_REMOVED_IN = 25;

function* removedFeatures(
  { snapshot }: Subject,
  crosses: (minor: number) => boolean,
): Iterable<Finding> {
  const policies = namesOf(snapshot.podSecurityPolicies).filter(
    (name) => !RKE2_POLICIES.includes(name) && !name.startsWith('rke2-'),
  );
  if (crosses(POLICIES_REMOVED_IN) && policies.length > 0) {
    const cause = `v1.25 removes PodSecurityPolicies, and the cluster has ${someOf(policies)}.`;
    const fix =
      'Move to Pod Security admission, and turn them off in the charts that install them. Then:';
    yield finding('pod-security-policy', cause, fix, {
      paste: `kubectl delete podsecuritypolicy ${policies.map(shellWord).join(' ')}`,
    });
  }
}

function* refusedNodes(
  subject: Subject,
  nodes: readonly Node[],
  target: string,
): Iterable<Finding> {
  const foreign = nodes.filter((node) => !isWindows(node) && notRke2(node));
  const refusal = foreign[0] && notRke2(foreign[0]);
  if (refusal)
    yield finding(
      'not-rke2',
      `${someOf(namesOf(foreign))}: ${refusal.reason}`,
      `Check that this is the right cluster. ${refusal.advice}`,
      { nodes: foreign },
    );
  const agents = nodes.filter(
    (node) => !isServer(node) && standing(node.kubeletVersion, target) === 'behind',
  );
  const ahead =
    agents.length > 0 &&
    serverLeftBehind(subject.nodes, target, (node) => subject.plansOf(node).length > 0);
  if (ahead) yield findingFor('ahead-of-servers', '', ahead, agents);
}

function refusalFinding({ id, reason, advice = '', via }: PathRefusal, plan: Plan): Finding {
  if (!via) return finding(id, reason, advice);
  const how = isGated(plan)
    ? 'the via below'
    : "one rollout for each release below, or this library's via";
  return finding(id, reason, advice.replace(via, how), { paste: via });
}

export const crossesMinor = (subject: Subject): boolean =>
  subject.plans.some((plan) =>
    subject.nodesOf(plan).some((node) => isNewMinor(node.kubeletVersion, targetOf(plan) ?? '')),
  );

export function* checkVersions(subject: Subject, metrics = ''): Iterable<Finding> {
  const judged = new Set<string>();
  for (const plan of subject.plans) {
    const target = targetOf(plan) ?? '';
    const targetMinor = parseRelease(target)?.minor;
    if (targetMinor === undefined) continue;
    const nodes = subject.nodesOf(plan);
    yield* refusedNodes(subject, nodes, target);
    const past = nodes.filter((node) => standing(node.kubeletVersion, target) === 'past');
    if (past[0]) {
      const outcome = isGated(plan)
        ? 'The gate leaves such a node alone, and the rollout never verifies'
        : 'RKE2 cannot be downgraded in place';
      const cause = `${plan.name} wants ${asRelease(target)}, but ${someOf(namesOf(past))} already runs ${past[0].kubeletVersion}. ${outcome}.`;
      yield finding('downgrade', cause, 'To go back, restore an etcd snapshot. Otherwise:', {
        nodes: past,
        paste: `version: ${past[0].kubeletVersion}`,
      });
    }
    const servers = nodes.filter(
      (node) => isServer(node) && standing(node.kubeletVersion, target) === 'behind',
    );
    if (servers.length === 0 || judged.has(target)) continue;
    judged.add(target);
    const rollout = subject.rolloutOf(plan);
    const refusal = pathRefusal({
      nodes: subject.nodes,
      route: rollout?.route.steps.includes(target) ? rollout.route.steps : [target],
      waived: rollout?.settings.waiveStops ?? [],
      isInRollout: (node) => subject.plansOf(node).length > 0,
      statefulSetsAtRisk: () => statefulSetsAtRisk(subject.view, rollout?.settings.ignore ?? []),
    });
    if (refusal) yield refusalFinding(refusal, plan);
    const fromMinor = Math.min(
      ...servers.map((node) => parseKubeletVersion(node.kubeletVersion)?.minor ?? targetMinor),
    );
    const crosses = (minor: number): boolean => fromMinor < minor && minor <= targetMinor;
    yield* [...removedApis(metrics, crosses), ...removedFeatures(subject, crosses)];
  }
}
