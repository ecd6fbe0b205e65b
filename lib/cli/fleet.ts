/** One command for several clusters at once. */
import { messageOf } from '../kube/api';
import type { Cluster } from './cluster/clusters';
import type { Source } from './cluster/sources';
import { EXIT, type CommonFlags } from './flags';
import { renderFleet, type FleetRow, type FleetView } from './output/fleet';
import { asJson, terminalOf } from './output/layout';

/** Each has its pods in memory while it is judged. */
const AT_ONCE = 50;

export const isFleet = (clusters: readonly Cluster[], flags: CommonFlags): boolean =>
  clusters.length > 1 || flags.allContexts === true;

async function rowsOf<Report>(
  clusters: readonly Cluster[],
  ask: (source: Source) => Promise<Report>,
): Promise<FleetRow<Report>[]> {
  const rows: FleetRow<Report>[] = [];
  const queue = clusters.entries();
  const work = async (): Promise<void> => {
    for (const [index, cluster] of queue) {
      const answer = await cluster
        .open()
        .then(ask)
        .then(
          (report) => ({ report }),
          (error: unknown) => ({ error: messageOf(error) }),
        );
      rows[index] = { cluster: cluster.name, ...answer };
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, work));
  return rows;
}

/** Prints a row for each cluster, and returns the gravest of their exit codes. */
export async function reportOnFleet<Report>(
  clusters: readonly Cluster[],
  { output }: CommonFlags,
  ask: (source: Source) => Promise<Report>,
  view: FleetView<Report>,
): Promise<number> {
  const rows = await rowsOf(clusters, ask);
  const terminal = terminalOf(process.stdout, process.env);
  process.stdout.write(
    output === 'json' ? asJson({ clusters: rows }) : renderFleet(rows, view, terminal),
  );
  if (rows.some(({ report }) => report === undefined)) return EXIT.couldNotRun;
  return rows.some(({ report }) => report && view.isBad(report)) ? EXIT.errorsFound : EXIT.fine;
}
