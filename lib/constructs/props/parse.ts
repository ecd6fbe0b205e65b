import * as v from 'valibot';
import { isPlainObject } from './combinators';
import { conflicts } from './conflicts';
import { InvalidPropsError, schemaFaults, type Fault } from './faults';
import {
  controllerSchema,
  rolloutSchema,
  type ControllerConfig,
  type RolloutConfig,
} from './schema';

function checkRollout(props: unknown): { config: unknown; faults: Fault[] } {
  const { output, issues } = v.safeParse(rolloutSchema, props);
  const faults = schemaFaults(issues);
  if (!isPlainObject(props)) return { config: output, faults };
  const faulty = new Set(faults.map(({ path }) => path[0]));
  const checked = Object.fromEntries(
    Object.entries(output as object).filter(([key]) => !faulty.has(key)),
  );
  return { config: output, faults: [...faults, ...conflicts(props, checked)] };
}

export const rolloutFaults = (props: unknown): Fault[] => checkRollout(props).faults;

export function parseRolloutProps(construct: string, props: unknown): RolloutConfig {
  const { config, faults } = checkRollout(props);
  if (faults.length > 0) throw new InvalidPropsError(construct, faults);
  return config as RolloutConfig;
}

export function parseControllerProps(construct: string, props: unknown): ControllerConfig {
  const result = v.safeParse(controllerSchema, props);
  if (!result.success) throw new InvalidPropsError(construct, schemaFaults(result.issues));
  return result.output;
}
