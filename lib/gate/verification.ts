import { planLabel } from '../rules/names';
import { planNamed, type Rollout } from '../rules/rollout/rollout';
import { covers } from '../rules/rollout/stages';
import { verificationHold } from '../rules/rollout/verify';
import { asRelease } from '../rules/versions/version';
import { ask, type Context, type Outcome } from './context';
import { markNotDone } from './node-marks';

/** The last Plan's part: to end only when every node has settled. */
export async function verify(
  context: Context,
  rollout: Rollout,
  ledgerVersion: string,
): Promise<Outcome> {
  const {
    api,
    ledgers,
    reporter,
    task: { node, plan, version },
  } = context;
  reporter.subject = plan;
  // Left in place, an earlier target's label would call a reverted, half-done rollout verified.
  if (rollout.view.node(node)?.labels[planLabel(plan)])
    return markNotDone(api, node, plan).then(() => undefined);

  const asked = ask(context, () => ({ hold: verificationHold(rollout, version) }));
  if (!asked) return undefined;
  if (asked.hold) return reporter.hold(asked.hold);

  const { ledger } = rollout;
  // A node that joins next month needs next month's shortfalls. The swap also proves that no claim has come since.
  if (
    !(await ledgers.swap(ledgerVersion, {
      ...ledger,
      progress: ledger.progress && { ...ledger.progress, shortfalls: undefined },
    }))
  )
    return undefined;
  await reporter.announce('Normal', 'Verified', `Every node has settled at ${asRelease(version)}.`);
  return 'proceed';
}

/** A node that joins or opts in after the rollout was verified has to be watched too. */
export async function reopenVerification({ api }: Context, rollout: Rollout): Promise<void> {
  const plan = planNamed(rollout, rollout.settings.verifyPlan);
  if (!plan || plan.applying.length > 0) return;
  const verified = rollout.view
    .nodes()
    .find(
      (node) =>
        node.ready && covers(plan, node) && node.labels[planLabel(plan.name)] === plan.latestHash,
    );
  if (verified) await markNotDone(api, verified.name, plan.name);
}
