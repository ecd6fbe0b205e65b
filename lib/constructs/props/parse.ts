import * as v from 'valibot';
import { isPlainObject } from './combinators';
import { conflicts } from './conflicts';
import { completeController, controllerSchema } from './declarations/controller';
import { completeRollout, rolloutSchema, type CheckedRollout } from './declarations/rollout';
import { InvalidPropsError, type Fault } from './faults';
import type { ControllerConfig, RolloutConfig } from './schema';

export function schemaFaults(issues: readonly v.BaseIssue<unknown>[] = []): Fault[] {
  const faults = issues.map(({ path = [], input, message }) => ({
    path: path.map(({ key }) => key as string | number),
    // After a transform the issue's input is no longer what the user wrote.
    value: path.length > 0 ? path.at(-1)?.value : input,
    fix: message,
  }));
  return [
    ...new Map(faults.map((fault) => [`${fault.path.join('.')} ${fault.fix}`, fault])).values(),
  ];
}

function checkRollout(props: unknown): { output: unknown; faults: Fault[] } {
  const { output, issues } = v.safeParse(rolloutSchema, props);
  const faults = schemaFaults(issues);
  if (!isPlainObject(props)) return { output, faults };
  const faulty = new Set(faults.map(({ path }) => path[0]));
  const checked = Object.fromEntries(
    Object.entries(output as object).filter(([key]) => !faulty.has(key)),
  );
  return { output, faults: [...faults, ...conflicts(props, checked)] };
}

export const rolloutFaults = (props: unknown): Fault[] => checkRollout(props).faults;

export function parseRolloutProps(construct: string, props: unknown): RolloutConfig {
  const { output, faults } = checkRollout(props);
  if (faults.length > 0) throw new InvalidPropsError(construct, faults);
  return completeRollout(output as CheckedRollout);
}

export function parseControllerProps(construct: string, props: unknown): ControllerConfig {
  const result = v.safeParse(controllerSchema, props);
  if (!result.success) throw new InvalidPropsError(construct, schemaFaults(result.issues));
  return completeController(result.output);
}
