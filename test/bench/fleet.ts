/** `status` and `check` for 40 contexts beside one. All lead to one API server, each with a round trip of its own. */
import { readFileSync, writeFileSync } from 'node:fs';
import { connect, createServer, type AddressInfo, type Socket } from 'node:net';
import { once } from 'node:events';
import { join } from 'node:path';
import { withCluster } from '../cluster/harness/cluster';
import { finish } from '../cluster/harness/drivers';
import { CLI, OLD } from '../support/synth';
import { compare } from './measure';
import { placement } from './placement';
import { seconds, times } from './report';

const CONTEXTS = 40;

async function delayed(port: number, roundTripMs: number): Promise<number> {
  const relay = (from: Socket, to: Socket) =>
    from
      .on('data', (chunk) => setTimeout(() => to.write(chunk), roundTripMs / 2))
      .on('error', () => undefined)
      .on('close', () => setTimeout(() => to.destroy(), roundTripMs));
  const server = createServer({ noDelay: true }, (socket) => {
    const upstream = connect({ host: '127.0.0.1', port, noDelay: true });
    relay(socket, upstream);
    relay(upstream, socket);
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  return (server.address() as AddressInfo).port;
}

void withCluster({ ...placement(27, 1), suc: false, standIn: true }, async (cluster) => {
  await cluster.install({ version: OLD });
  await finish(cluster);
  for (const roundTripMs of [0, 40]) {
    const config = JSON.parse(readFileSync(cluster.kubeconfig, 'utf8'));
    const port = roundTripMs
      ? await delayed(cluster.client.port, roundTripMs)
      : cluster.client.port;
    config.clusters[0].cluster.server = `https://127.0.0.1:${port}`;
    config.contexts = Array.from({ length: CONTEXTS }, (_, index) => ({
      ...config.contexts[0],
      name: `c${index}`,
    }));
    const KUBECONFIG = join(cluster.folder, 'fleet');
    writeFileSync(KUBECONFIG, JSON.stringify(config));

    for (const command of ['status', 'check']) {
      const run = [process.execPath, CLI, command];
      const { one, all } = await compare(
        { one: [...run, '--context', 'c0'], all: [...run, '--all-contexts'] },
        5,
        { KUBECONFIG },
      );
      console.log(
        `${command}, ${roundTripMs} ms away: one ${seconds(one.ms)}, ${CONTEXTS} ${seconds(all.ms)} and ${all.megabytes} MB, ${times(all.ms / one.ms)}`,
      );
    }
  }
});
