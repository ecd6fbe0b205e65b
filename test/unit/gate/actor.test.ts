import { Readable } from 'node:stream';
import { Actor } from '../../../lib/gate/actor';
import { Api } from '../../../lib/kube/api';

const deleteJob = { type: 'delete-job', job: { namespace: 'a', name: 'b', uid: 'c' } } as any;

/** The failures that each try reports, where true is a try that the API server answers. */
async function failuresOf(answers: boolean[]): Promise<string[]> {
  const left = [...answers];
  const api = new Api(async () => {
    if (!left.shift()) throw new Error('the connection closed');
    return { status: 200, body: Readable.from(['{}']) };
  });
  const actor = new Actor(api, () => undefined);
  const failures = [];
  while (left.length > 0) failures.push((await actor.perform([deleteJob])).join());
  return failures;
}

test("a write that a server's restart cuts short is no failure", async () => {
  expect(await failuresOf([false, true, false, true])).toEqual(['', '', '', '']);
});

test('a write that fails again is one', async () => {
  expect(await failuresOf([false, false])).toEqual([
    '',
    'Error: delete /apis/batch/v1/namespaces/a/jobs/b: the connection closed',
  ]);
});
