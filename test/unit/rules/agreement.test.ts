import { look } from '../../support/agents-turn';
import { type Scene } from '../../support/objects';
import { find } from '../../support/synth';

describe('a commit that is half applied', () => {
  const withPlans = (change: (plan) => unknown) => ({
    edit: (objects) => objects.filter(({ kind }) => kind === 'Plan').forEach(change),
  });
  const channel = 'https://corp.test/stable';
  const following = (reason: string, asked: string) => ({
    props: { version: undefined, channel },
    ...withPlans(({ status }) => {
      status.latestVersion = 'v1.34.10-rke2r1';
      status.conditions = [
        { type: 'LatestResolved', status: 'True', reason },
        { type: 'ChannelAsked', status: 'True', message: asked },
      ];
    }),
  });

  test.each<[RegExp, Partial<Scene>]>([
    [
      /settings are for v1.34.10\+rke2r1, and etcd-plan is for v1.35/,
      withPlans(({ spec }) => (spec.version = 'v1.35.7+rke2r1')),
    ],
    [/has not resolved/, withPlans(({ status }) => (status.latestVersion = 'v1.35.7-rke2r1'))],
    [/has not resolved/, following('Version', channel)],
    [/has not resolved/, following('Channel', 'https://corp.test/latest')],
    [
      /verify-plan is not in the cluster/,
      { edit: (objects) => (find(objects, 'Plan', 'verify-plan').kind = 'Gone') },
    ],
    [
      /do not list the Plan old-plan/,
      {
        edit: (objects) =>
          objects.push({
            ...find(objects, 'Plan', 'agent-plan'),
            metadata: { name: 'old-plan', namespace: 'system-upgrade' },
          }),
      },
    ],
  ])('moves nothing: %s', async (reason, scene) => {
    const { holds, state, actions } = await look(scene);
    expect(holds.get('agent-1')).toMatchObject({
      id: 'settings',
      reason: expect.stringMatching(reason),
    });
    expect([state.ledger.claims, actions.filter(({ type }) => type !== 'set-conditions')]).toEqual([
      [],
      [],
    ]);
  });

  test('to another channel has the controller ask that one at once', async () => {
    const { actions } = await look(following('Channel', 'https://corp.test/latest'));
    expect((actions[0] as any).conditions.slice(1)).toEqual([
      { type: 'ChannelAsked', status: 'True', message: channel },
      { type: 'LatestResolved', status: 'Unknown' },
    ]);
  });
});
