import * as z from 'zod';

/** A tool's input as the model sees it. It goes with every request, so the keywords that constrain nothing are left out. */
export function inputSchema(input: z.ZodObject): object {
  const { $schema: _, ...schema } = z.toJSONSchema(input, {
    io: 'input',
    override({ jsonSchema }): void {
      if (!jsonSchema.propertyNames) return;
      delete jsonSchema.propertyNames;
      jsonSchema.additionalProperties = true;
    },
  });
  return schema;
}
