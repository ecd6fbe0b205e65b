/** A cluster whose one server is done, for tests of why an agent is held. */
import { agents, servers } from '../cluster/harness/nodes';
import { claimOf, ledgerObject, sceneObjects, type Scene } from './objects';
import { holdOn, lookAt } from './sources';
import { NEW } from './synth';

export const AGENTS_TURN = [...servers(1, { version: NEW }), ...agents(4)];
export const WIDE = { agents: { concurrency: 4 } };
export const DRAINED = { agents: { concurrency: 4, drain: true } };

export const changing = (name: string, change: object, nodes = AGENTS_TURN) =>
  nodes.map((node) => (node.name === name ? { ...node, ...change } : node));

/** With the stage's first node behind it. */
export const underWay = (node: string, more = {}, progress = {}) =>
  ledgerObject([claimOf(node, 'agent-plan', more)], {
    settledAt: { 'agent-plan': 1 },
    ...progress,
  });

export const holdFor = (node: string, scene: Partial<Scene>) =>
  holdOn(node, { nodes: AGENTS_TURN, ...scene });

export const look = (scene: Partial<Scene>, now?: number, timers?: ReadonlyMap<string, number>) =>
  lookAt(sceneObjects({ nodes: AGENTS_TURN, ...scene }), now, timers);

export const actionsOf = ({ actions }, type: string): any[] =>
  actions.filter((action) => action.type === type);
