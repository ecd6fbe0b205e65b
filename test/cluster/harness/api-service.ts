import { once } from 'node:events';
import { connect, createServer, type AddressInfo, type Socket } from 'node:net';
import { sleep } from './processes';

/**
 * The `kubernetes` Service. One real API server stands behind it, but each connection is given to
 * one of the control-plane nodes, and breaks when that node's API server goes away.
 */
export class ApiService {
  port: number;
  private readonly endpoints = new Map<string, Set<Socket>>();
  private readonly away = new Set<string>();
  private connections = 0;
  private readonly server = createServer({ noDelay: true }, (socket) => this.relay(socket));

  /** A test may change `upstreamPort`, to put a proxy between. */
  constructor(public upstreamPort: number) {}

  async start(): Promise<void> {
    await once(this.server.listen(0, '127.0.0.1').unref(), 'listening');
    this.port = (this.server.address() as AddressInfo).port;
  }

  addEndpoint(node: string): void {
    this.endpoints.set(node, new Set());
  }

  get isReachable(): boolean {
    return this.away.size === 0 || this.away.size < this.endpoints.size;
  }

  async takeAway(node: string, forMs: number): Promise<void> {
    this.away.add(node);
    this.endpoints.get(node).forEach((socket) => socket.destroy());
    await sleep(forMs);
    this.away.delete(node);
  }

  private relay(socket: Socket): void {
    if (!this.isReachable) return void socket.destroy();
    const serving = [...this.endpoints].filter(([node]) => !this.away.has(node));
    const [, sockets] = serving[this.connections++ % serving.length] ?? [];
    const upstream = connect({ host: '127.0.0.1', port: this.upstreamPort, noDelay: true });
    sockets?.add(socket);
    socket
      .on('error', () => undefined)
      .on('close', () => {
        sockets?.delete(socket);
        upstream.destroy();
      });
    upstream.on('error', () => socket.destroy());
    socket.pipe(upstream).pipe(socket);
  }
}
