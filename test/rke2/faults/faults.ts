import { sleep } from '../../cluster/harness/processes';
import { releases } from '../harness/artifacts';
import type { Host } from '../harness/host';
import { unitOf } from '../harness/host-files';
import type { Trial } from './trial';

type Faults = Record<string, (trial: Trial) => Promise<unknown>>;

const IN_NAMESPACE = 'kubectl -n system-upgrade';

/** The first is the one that kubectl talks to. */
const laterServer = ({ cluster, random }: Trial) => random.pick(cluster.hosts.slice(1, 3));
const aWhile = ({ random }: Trial) => sleep(random.between(60_000, 120_000));

async function crash(trial: Trial, host: Host, returns: boolean): Promise<void> {
  await trial.lose(host, 'rke2-killall.sh');
  if (!returns) return;
  await aWhile(trial);
  await trial.mend(host, `systemctl start --no-block ${unitOf(host.spec)}`);
}

/** Each seed has one of these. Two at once would lose the quorum with no help from us. */
export const LOSSES: Faults = {
  'server crashes': (trial) => crash(trial, laterServer(trial), true),
  'server dies': (trial) => crash(trial, laterServer(trial), false),
  async 'etcd member hangs'(trial) {
    const host = laterServer(trial);
    await trial.lose(host, 'pkill -STOP -x etcd || true');
    await aWhile(trial);
    await trial.mend(host, 'pkill -CONT -x etcd || true');
  },
  'agent crashes': (trial) => crash(trial, trial.cluster.hosts.at(-1), true),
  async 'etcd member crashes at each start'(trial) {
    const host = laterServer(trial);
    const loop = 'while :; do pkill -KILL -x etcd; sleep 0.2; done';
    await trial.lose(host, `setsid -f sh -c 'echo $$ > /run/fault; ${loop}' > /dev/null 2>&1`);
    await aWhile(trial);
    await trial.mend(host, 'kill $(cat /run/fault)');
  },
};

const killEverywhere = ({ cluster }: Trial, pattern: string) =>
  Promise.all(cluster.hosts.map((host) => host.run(`pkill -KILL -f '^${pattern}' || true`)));
const patiently = ({ cluster }: Trial, command: string) =>
  cluster.until(command, () => cluster.run(`${IN_NAMESPACE} ${command}`).then(() => true));

export const MISHAPS: Faults = {
  'gate killed': (trial) => killEverywhere(trial, 'node .*/run/gate/'),
  'controller killed': (trial) => killEverywhere(trial, '[^ ]*system-upgrade-controller'),
  'second gate': (trial) => patiently(trial, 'scale deployment rke2-upgrade-gate --replicas 2'),
  'Jobs deleted': (trial) => patiently(trial, 'delete jobs --all --wait=false'),
  'ledger deleted': (trial) =>
    patiently(trial, 'delete configmap rke2-upgrade-ledger --ignore-not-found'),
  'target changed': (trial) => trial.commit({ version: releases().fix }),
  async 'webhook fails'(trial) {
    trial.webhook.status = 500;
    await aWhile(trial);
    trial.webhook.status = 200;
  },
};
