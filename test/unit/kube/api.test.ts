import { Readable } from 'node:stream';
import { Api, ApiError } from '../../../lib/kube/api';
import { configMap } from '../../../lib/kube/resources';

const resource = configMap('a', 'b');

test.each<[string, (api: Api) => Promise<unknown>]>([
  ['get', (api) => api.get(resource)],
  ['list', (api) => api.list(resource)],
  ['write', (api) => api.write('merge', resource.path, {})],
])(
  "an answer to a %s that is cut short is the API server's fault, not the gate's",
  async (_, call) => {
    const api = new Api(async () => ({ status: 200, body: Readable.from(['{"metadata":']) }));
    await expect(call(api)).rejects.toThrow(ApiError);
  },
);
