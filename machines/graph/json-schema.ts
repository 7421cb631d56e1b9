import * as z from 'zod';
import { GraphFile, TypedNode } from './graph-file.ts';

type Schema = z.core.JSONSchema.BaseSchema;

/** The graph file for editors, in draft 7, which the YAML language server reads. */
export function graphJsonSchema(): Schema {
  const { $schema, ...file } = convert(GraphFile);
  return { $schema, title: 'lmas task graph', ...asTyped(file), type: 'object', patternProperties: { '^x-': {} } };
}

function convert(schema: z.ZodType): Schema {
  return z.toJSONSchema(schema, { io: 'input', target: 'draft-7', unrepresentable: 'any', override: complete });
}

/** What zod leaves out: a Map, and the default of a value that it transforms. */
function complete({ zodSchema, jsonSchema }: { zodSchema: z.core.$ZodTypes; jsonSchema: Schema }): void {
  if (zodSchema instanceof z.ZodDefault) jsonSchema.default = zodSchema.def.defaultValue;
  if (zodSchema instanceof z.ZodMap) {
    const { $schema: _, ...node } = convert(TypedNode);
    Object.assign(jsonSchema, { type: 'object', minProperties: 1, additionalProperties: node });
  }
}

/** zod describes a value after typed.ts has tidied it, but an editor sees it as it was typed. */
function asTyped(schema: Schema, mayBeEmpty = false): Schema {
  const { type, items, anyOf, properties, additionalProperties: rest, required = [], ...loose } = schema;
  if (anyOf?.[0]) return asTyped(anyOf[0], true);
  if (isSchema(items)) {
    const item = asTyped(items, true);
    return { ...loose, anyOf: [{ type: 'array', items: item }, item] };
  }
  const types = new Set([type ?? []].flat());
  if (types.has('string') && !types.has('object') && !schema.enum) types.add('number').add('boolean');
  if (mayBeEmpty) types.add('null');
  Object.assign(loose, { type: [...types] }, mayBeEmpty && schema.enum && { enum: [...schema.enum, null] });
  if (!types.has('object')) return loose;
  const members = Object.entries(properties ?? {}).map(([key, member]) => [
    key,
    isSchema(member) ? asTyped(member, !required.includes(key)) : member,
  ]);
  const additionalProperties = isSchema(rest) ? asTyped(rest, true) : rest;
  return { ...loose, properties: Object.fromEntries(members), required, additionalProperties };
}

function isSchema(value: unknown): value is Schema {
  return typeof value === 'object' && !Array.isArray(value);
}
