import { once } from 'node:events';
import { createServer as createHttpServer, type RequestListener, type Server } from 'node:http';
import { createServer as createHttpsServer } from 'node:https';
import { connect, type AddressInfo } from 'node:net';
import { generate } from 'selfsigned';

export const CHANNEL_HOST = 'channels.rke2.test';

export async function listen(server: Server, address = '127.0.0.1'): Promise<number> {
  await once(server.listen(0, address).unref(), 'listening');
  return (server.address() as AddressInfo).port;
}

const redirectTo =
  (version: string): RequestListener =>
  (_, response) =>
    response.writeHead(302, { location: `/releases/tag/${version}` }).end();

export const serveChannel = async (answer: RequestListener) =>
  `http://127.0.0.1:${await listen(createHttpServer(answer))}/channels/stable`;

export const selfSigned = (name: string) =>
  generate([{ name: 'commonName', value: name }], {
    keyType: 'ec',
    algorithm: 'sha256',
    extensions: [
      { name: 'basicConstraints', cA: true },
      { name: 'subjectAltName', altNames: [{ type: 2, value: name }] },
    ],
  });

export const serveChannelBehindProxy = (version: string, login: string) =>
  serveBehindProxy(redirectTo(version), login);

/** A server under a name that only the proxy knows, with a certificate from a private CA. The proxy wants a login. */
export async function serveBehindProxy(answer: RequestListener, login: string) {
  const { cert, private: key } = await selfSigned(CHANNEL_HOST);
  const channelPort = await listen(createHttpsServer({ cert, key }, answer));
  const tunnels: string[] = [];
  const proxy = createHttpServer().on('connect', (request, socket) => {
    socket.on('error', () => undefined);
    if (request.headers['proxy-authorization'] !== `Basic ${Buffer.from(login).toString('base64')}`)
      return socket.end('HTTP/1.1 407 Login\r\n\r\n');
    tunnels.push(request.url);
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    socket.pipe(connect(channelPort, '127.0.0.1').on('error', () => undefined)).pipe(socket);
  });
  return { ca: cert, tunnels, proxyPort: await listen(proxy) };
}
