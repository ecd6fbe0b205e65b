import ts from 'typescript';

const SOURCE = 'lib/constructs/props/types.ts';

export interface PropDoc {
  readonly name: string;
  readonly type: string;
  readonly required: boolean;
  readonly summary: string;
  readonly byDefault?: string;
  /** The interface that it takes, alone or in a list. */
  readonly nested?: string;
}

/** Each interface's props, inherited ones too, as the comments in the source describe them. */
export function readPropDocs(): Map<string, PropDoc[]> {
  const program = ts.createProgram([SOURCE], { noResolve: true, noLib: true, types: [] });
  const checker = program.getTypeChecker();
  const interfaces =
    program.getSourceFile(SOURCE)?.statements.filter(ts.isInterfaceDeclaration) ?? [];
  const names = interfaces.map(({ name }) => name.text);
  const oneLine = (parts: ts.SymbolDisplayPart[] | undefined): string =>
    ts.displayPartsToString(parts).replace(/\s+/g, ' ');

  return new Map(
    interfaces.map((declaration) => [
      declaration.name.text,
      checker
        .getTypeAtLocation(declaration)
        .getProperties()
        .map((prop) => {
          const { type, questionToken } = prop.valueDeclaration as ts.PropertySignature;
          const written = type?.getText().replaceAll('readonly ', '') ?? '';
          return {
            name: prop.name,
            type: written,
            required: !questionToken,
            summary: oneLine(prop.getDocumentationComment(checker)),
            byDefault:
              oneLine(prop.getJsDocTags().find(({ name }) => name === 'default')?.text) ||
              undefined,
            nested: written.match(/\w+/g)?.find((word) => names.includes(word)),
          };
        }),
    ]),
  );
}
