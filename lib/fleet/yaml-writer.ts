/** Writing YAML is most of a fleet's cost, and most fields are the same as in the cluster before. */
import { Yaml } from 'cdk8s';
import type { RawObject } from '../kube/shapes';

/** Large maps, in which a cluster changes only a field or two. */
const WRITTEN_BY_FIELD = ['data', 'spec', 'template', 'upgrade'];

const hasFields = (value: unknown): value is object =>
  value?.constructor === Object && Object.keys(value).length > 0;

/** The lines of one field, indented as they are under its parents. */
function fieldAsYaml(parents: readonly string[], key: string, value: unknown): string {
  const nested = parents.reduceRight<object>((inner, name) => ({ [name]: inner }), {
    [key]: value,
  });
  return Yaml.stringify(nested).split('\n').slice(parents.length).join('\n');
}

/** In pieces, which the clusters share in memory. */
export type YamlDocument = readonly string[];

/** Gives the same text as `Yaml.stringify`. */
export function yamlWriter(): (object: RawObject) => YamlDocument {
  const last = new Map<string, { value: unknown; json: string; yaml: string }>();

  function field(owner: string, parents: readonly string[], key: string, value: unknown): string[] {
    if (WRITTEN_BY_FIELD.includes(key) && hasFields(value))
      return [
        `${'  '.repeat(parents.length)}${key}:\n`,
        ...fields(owner, [...parents, key], value),
      ];
    const place = `${owner} ${parents.join()} ${key}`;
    const known = last.get(place);
    if (known && known.value === value) return [known.yaml];
    const json = JSON.stringify(value);
    const yaml = known?.json === json ? known.yaml : fieldAsYaml(parents, key, value);
    last.set(place, { value, json, yaml });
    return [yaml];
  }

  function fields(owner: string, parents: readonly string[], map: object): string[] {
    return Object.entries(map).flatMap(([key, value]) => field(owner, parents, key, value));
  }

  return (object) => fields(`${object.kind} ${object.metadata.name}`, [], object);
}
