import * as v from 'valibot';
import { filledList, isPlainObject, list, text } from '../combinators';
import { optional, options, required } from '../declare';
import * as value from '../values';

const word = v.string("give text; put a number in quotes, such as '8080'");
const variableName = v.pipe(
  text(/^[-.A-Za-z_][-.\w]*$/, "use a variable's name, such as 'LB_POOL'"),
  v.check((name) => !name.startsWith('RKE2_UPGRADE_'), 'the gate sets these; choose another name'),
);
const VARIABLES_FIX = "give an object of variables, such as { LB_POOL: 'web' }";
const variables = v.lazy((input) =>
  input === undefined || isPlainObject(input)
    ? v.record(variableName, word, VARIABLES_FIX)
    : v.never(VARIABLES_FIX),
);

const hook = options('Hook', {
  image: required(value.taggedImage, { summary: 'Used as written.' }),
  command: optional(filledList(word), {
    summary: 'As text, but for our variables, such as `$(RKE2_UPGRADE_NODE)`.',
    defaultText: "the image's entrypoint",
  }),
  args: optional(list(word), { summary: 'Like `command`.' }),
  env: optional(variables, { summary: 'Variables, beside those for the node and the versions.' }),
  envFromSecret: optional(value.objectName, {
    summary: 'A Secret in `namespace` whose keys become variables.',
  }),
  serviceAccountName: optional(value.objectName, {
    summary: 'A service account of yours in `namespace`.',
    defaultText: 'none: the pod gets no token',
  }),
  timeout: optional(value.durationOver(999, "use at least '1s'"), {
    summary: 'A hook that has not succeeded after this long has failed.',
    default: '5m',
  }),
});

export const hooks = options('Hooks', {
  beforeNode: optional(hook, {
    summary: 'Runs after the cordon, and before the drain and the restart.',
  }),
  afterNode: optional(hook, {
    summary: 'Runs once the node and its workloads have been healthy for `gate.settle`.',
  }),
});
