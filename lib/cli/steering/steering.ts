/** What the commands that change a rollout share. They only leave a request, and the gate acts on it and records it. */
import type { Command } from 'commander';
import { messageOf, type Api } from '../../kube/api';
import { pathOf } from '../../kube/resources';
import { GATE_NAME } from '../../rules/names';
import type { Rollout } from '../../rules/rollout/rollout';
import { printable } from '../../rules/wording';
import { CannotRun } from '../cannot-run';
import { chooseContext } from '../cluster/clusters';
import type { CollectionName } from '../cluster/collections';
import { connect } from '../cluster/connect';
import { liveSource } from '../cluster/sources';
import { withClusterFlags, type CommonFlags } from '../flags';
import { paragraph, terminalOf } from '../output/layout';
import { gatedRollout, readSubject } from '../read-subject';

export interface SteeringFlags extends CommonFlags {
  readonly reason?: string;
}

export interface Steering {
  readonly rollout: Rollout;
  /** Who asks, and why. */
  readonly by: string;
  readonly write: (...request: Parameters<Api['write']>) => Promise<void>;
}

const NEEDED: readonly CollectionName[] = ['plans', 'nodes', 'settings', 'ledgers', 'pauses'];
const LONGEST_REASON = 150;

export const steeringCommand = (program: Command, usage: string): Command =>
  withClusterFlags(program.command(usage)).option('--reason <text>', 'why, for the history');

/** An API server before v1.28 does not say. */
async function userOf(api: Api): Promise<string | undefined> {
  const review = { apiVersion: 'authentication.k8s.io/v1', kind: 'SelfSubjectReview' };
  const answer = await api
    .write('create', pathOf(review.apiVersion, 'selfsubjectreviews'), review)
    .catch(() => ({}));
  return (answer as { status?: { userInfo?: { username?: string } } }).status?.userInfo?.username;
}

/** `act` returns what it has changed, in words. */
export async function steer(
  flags: SteeringFlags,
  act: (steering: Steering) => Promise<string>,
  alsoReads: readonly CollectionName[] = [],
): Promise<void> {
  const { reason, namespace } = flags;
  if (reason && reason.length > LONGEST_REASON)
    throw new CannotRun(`--reason has ${reason.length} characters; use at most ${LONGEST_REASON}`);
  const context = await chooseContext(flags);
  const connection = await connect(context);
  const { api } = connection;
  const reads = [...NEEDED, ...alsoReads];
  const [subject, user = 'someone'] = await Promise.all([
    liveSource(connection).then((source) =>
      readSubject(source, [...reads, 'deployments'], undefined, namespace),
    ),
    userOf(api),
  ]);
  const unread = reads.find((name) => !subject.has(name));
  if (unread) throw new CannotRun(`cannot read ${unread} (${subject.snapshot.unread.get(unread)})`);

  const rollout = gatedRollout(subject);
  const write: Steering['write'] = async (...request) => {
    await api.write(...request).catch((error: unknown) => {
      throw new CannotRun(`the change was not confirmed: ${messageOf(error)}`);
    });
  };
  const said = await act({ rollout, write, by: reason ? `${user}: ${reason}` : user });
  const gate = subject.view.controller('Deployment', rollout.namespace, GATE_NAME);
  const warning =
    subject.has('deployments') && !gate?.ready
      ? ' The gate is down, and acts once it is back.'
      : '';
  const terminal = terminalOf(process.stdout, process.env);
  process.stdout.write(
    `${paragraph(printable(`${context.name}: ${said}${warning}`), terminal, 0).join('\n')}\n`,
  );
}
