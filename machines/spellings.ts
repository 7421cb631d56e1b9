import * as z from 'zod';

/** One of the keys of `synonyms`, written in any case, or as one of the other words that can only mean it. */
export function oneOf<Word extends string>(synonyms: Record<Word, readonly string[]>): z.ZodType<Word> {
  const words = Object.keys(synonyms) as [Word, ...Word[]];
  return z.preprocess((value) => {
    if (typeof value !== 'string') return value;
    const written = value.trim().toLowerCase();
    return words.find((word) => word.toLowerCase() === written || synonyms[word].includes(written)) ?? value;
  }, z.enum(words));
}

export const YesOrNo = z.union([z.boolean(), z.stringbool({ truthy: ['true', 'yes'], falsy: ['false', 'no'] })], {
  error: 'expected true or false',
});

/** Text, which a model may also give as a list of lines or as a number. */
export const LooseText = z.preprocess((value) => {
  if (typeof value === 'number') return String(value);
  return Array.isArray(value) && value.every((line) => typeof line === 'string') ? value.join('\n') : value;
}, z.string().trim());
