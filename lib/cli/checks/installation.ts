/** Whether there is one controller that will see the Plans and can start their Jobs. */
import { indexBy } from '../../rules/lists';
import { qualified } from '../../rules/model';
import { runsApiServer } from '../../rules/nodes/roles';
import { namesOf, shellWord, someOf } from '../../rules/wording';
import { isSuc } from '../cluster/snapshot';
import { finding, type Finding } from '../finding';
import type { Subject } from '../subject';

const ENFORCE_LABEL = 'pod-security.kubernetes.io/enforce';

function* controllers(subject: Subject): Iterable<Finding> {
  if (!subject.has('deployments')) return;
  const running = subject.snapshot.deployments.filter(
    (deployment) => isSuc(deployment) && deployment.desired > 0,
  );
  if (!running[0]) {
    yield finding(
      'no-controller',
      'No system-upgrade-controller is running, so nothing reads the Plans.',
      'Install it (RollingRke2Upgrade does unless controller is false), or scale it up.',
    );
    return;
  }
  if (running.length > 1) {
    const cause = `There is more than one controller (${running.map(qualified).join(', ')}). Each overwrites the Plan CRD, and neither knows of the other's restarts.`;
    yield finding(
      'second-controller',
      cause,
      'Keep one. To put our Plans under the other, give its namespace and:',
      { paste: 'controller: false' },
    );
  }
  for (const plan of subject.plans.filter(
    ({ namespace }) => !running.some((controller) => controller.namespace === namespace),
  )) {
    const cause = `${plan.name} is in ${plan.namespace}, but the controller reads only the Plans in ${running[0].namespace}.`;
    yield finding(
      'wrong-namespace',
      cause,
      'Move it, or give -n if its namespace is set as it is applied:',
      { plan, paste: `namespace: ${running[0].namespace}` },
    );
  }
}

function* admission(subject: Subject): Iterable<Finding> {
  const { snapshot, plans } = subject;
  for (const plan of plans) {
    const { serviceAccountName: account, cordon, drain, prepare } = plan.spec;
    const accounts = snapshot.serviceAccounts.filter(
      ({ namespace }) => namespace === plan.namespace,
    );
    // Every namespace has `default`: without it, the accounts of this one were not read.
    const absent =
      account !== undefined &&
      namesOf(accounts).includes('default') &&
      !namesOf(accounts).includes(account);
    if (absent || (account === undefined && (cordon || drain || prepare))) {
      const cause = account
        ? `${plan.name} uses the service account ${account}, which is not in ${plan.namespace}, so its Jobs get no pods.`
        : `${plan.name} names no service account, so its Jobs may not cordon a node.`;
      const known =
        namesOf(accounts).find((name) => name.startsWith('system-upgrade')) ?? 'system-upgrade';
      yield finding(
        'missing-service-account',
        cause,
        "Name the account that was installed for the controller's Jobs:",
        { plan, paste: `serviceAccountName: ${known}` },
      );
    }
  }
  const hardened = snapshot.nodes.some((node) => node.hardened && runsApiServer(node));
  for (const { name, labels } of snapshot.namespaces.filter((namespace) =>
    plans.some((plan) => plan.namespace === namespace.name),
  )) {
    const level =
      labels[ENFORCE_LABEL] ?? (hardened && name !== 'kube-system' ? 'restricted' : 'privileged');
    if (level === 'privileged') continue;
    const cause = `Pod Security enforces '${level}' in ${name}${labels[ENFORCE_LABEL] ? '' : ' under the CIS profile'}, and refuses the Jobs' privileged pods.`;
    yield finding('pod-security', cause, 'Admit them:', {
      paste: `kubectl label namespace ${shellWord(name)} ${ENFORCE_LABEL}=privileged --overwrite`,
    });
  }
}

function* rancher({ snapshot, plans }: Subject): Iterable<Finding> {
  const isRanchers = ({ labels }: { labels: object }): boolean => 'rancher-managed' in labels;
  if (plans.every(isRanchers)) return;
  const provisioned = snapshot.nodes.some(({ labels }) => 'rke.cattle.io/machine' in labels);
  if (!provisioned && !snapshot.plans.some(isRanchers)) return;
  const fix = provisioned
    ? 'Change the version in Rancher, and remove these Plans.'
    : "Turn off version management in the cluster's settings in Rancher, or remove these Plans.";
  yield finding(
    'rancher-managed',
    `Rancher ${provisioned ? 'provisioned this cluster and manages its' : "manages this cluster's"} version, and would work against these Plans.`,
    fix,
  );
}

function* bindings({ snapshot, plans }: Subject): Iterable<Finding> {
  const accounts = indexBy(plans, ({ namespace, spec }) => [
    `${namespace}/${spec.serviceAccountName}`,
  ]);
  for (const { name, role, subjects } of snapshot.bindings) {
    const bound = subjects
      .map((account) => `${account.namespace}/${account.name}`)
      .filter((account) => accounts.has(account));
    if (role !== 'cluster-admin' || bound.length === 0) continue;
    const cause = `The ClusterRoleBinding ${name} makes ${someOf(bound)} a cluster-admin, as SUC's manifests did up to v0.13.`;
    yield finding(
      'cluster-admin-binding',
      cause,
      'Once the controller and the Jobs have roles of their own:',
      { paste: `kubectl delete clusterrolebinding ${shellWord(name)}` },
    );
  }
}

export function* checkInstallation(subject: Subject): Iterable<Finding> {
  yield* [
    ...controllers(subject),
    ...admission(subject),
    ...rancher(subject),
    ...bindings(subject),
  ];
}
