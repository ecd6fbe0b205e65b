/** A cluster's file in the making. */
export class Imported {
  readonly props: Record<string, unknown> = {};
  readonly notes: string[] = [];

  /** What the default says already is left out. */
  set(prop: string, value: unknown, byDefault?: unknown): void {
    if (value !== undefined && value !== byDefault) this.props[prop] = value;
  }

  setIn(prop: string, key: string, value: unknown, byDefault?: unknown): void {
    if (value !== undefined && value !== byDefault)
      this.props[prop] = { ...(this.props[prop] as object), [key]: value };
  }

  /** By name only, since a value may be a credential. */
  leftOut(what: string, why = ''): void {
    this.notes.push(`Not carried over: ${what}. ${why}`.trim());
  }
}
