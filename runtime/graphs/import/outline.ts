import { Lexer, type MarkedToken, type Token } from 'marked';
import { counted } from '../../text.ts';
import { quoted } from '../problem.ts';

/** A checkbox. `text` is its own, `rest` all else that is indented under it, and `boxes` the checkboxes in that. */
export type Box = { isTicked: boolean; text: string; rest: string; boxes: Box[] };

/** A heading and what follows it, up to the next heading of any level. The text before the first has the depth 0. */
export type Section = { title: string; depth: number; parent?: Section; blocks: MarkedToken[]; boxes: Box[] };

/** A checkbox as people type it: any bullet or none, spaces left out or added, and other marks than x. */
const TYPED_BOX =
  /^([ \t>]*)(?:(?:[-*+•◦▪–—]|\d{1,9}[.)])[ \t]*)?(?:\[ ?([xX✓✔✅/~-]?)\ufe0f? ?\](?![(:[])|([☐☑☒])\ufe0f?)[ \t]*(?=\S)/gmu;

const BOX = /^\[([ x])\] /;

/** An item that is struck out is as little to be done as one that is ticked. */
const STRUCK_OUT = /- \[ \] (?=~~[^~]*~~\r?$)/gm;

const FRONT_MATTER = /^---\n(?:[\w-]+:.*\n(?:[ -] .*\n)*)+---\n/;

export function outline(markdown: string): Section[] {
  const tidy = markdown
    .replace(/.+/g, (line) => line.trimEnd())
    .replace(FRONT_MATTER, '')
    .replace(TYPED_BOX, (_, indent, mark, sign) => `${indent}- [${/[x✓✔✅☑☒]/iu.test(mark ?? sign) ? 'x' : ' '}] `)
    .replace(STRUCK_OUT, '- [x] ');
  let section: Section = { title: '', depth: 0, blocks: [], boxes: [] };
  const sections = [section];
  for (const block of blocksOf(tidy)) {
    if (block.type === 'heading') {
      let parent = section;
      while (parent.parent && parent.depth >= block.depth) parent = parent.parent;
      section = { title: block.text.replaceAll('**', '').trim(), depth: block.depth, parent, blocks: [], boxes: [] };
      sections.push(section);
    } else section.blocks.push(block);
  }
  for (const each of sections) each.boxes = boxesIn(each.blocks);
  return sections;
}

export function sourceOf(blocks: MarkedToken[]): string {
  return blocks
    .filter(({ type }) => type !== 'hr' && type !== 'space')
    .map(({ raw }) => raw.trimEnd())
    .join('\n\n');
}

export function inBackticks(text: string): string[] {
  return text.split('`').filter((_, index) => index % 2 === 1);
}

/** The section and those around it, from the outside in. */
export function lineage(section: Section | undefined): Section[] {
  return section?.parent ? [...lineage(section.parent), section] : [];
}

export function withNested(boxes: Box[]): Box[] {
  return boxes.flatMap((box) => [box, ...withNested(box.boxes)]);
}

/** A note for each of the sections that has open checkboxes. `lack` says why they are no tasks. */
export function leftOut(sections: Pick<Section, 'title' | 'boxes'>[], lack: string): string[] {
  return sections.flatMap(({ title, boxes }) => {
    const open = boxes.filter(({ isTicked }) => !isTicked).length;
    return open > 0 ? `Left out under ${quoted(title)}: ${counted(open, 'open item')} with ${lack}.` : [];
  });
}

/** Only blocks are parsed: a task's text is kept as it was written, and so inline markup would be wasted work. */
function blocksOf(markdown: string): MarkedToken[] {
  return new Lexer({ gfm: false }).blockTokens(markdown, []) as MarkedToken[];
}

function boxesIn(blocks: Token[]): Box[] {
  return (blocks as MarkedToken[]).flatMap((block): Box[] => {
    if (block.type === 'list') return block.items.flatMap(({ tokens }) => boxesOfItem(tokens as MarkedToken[]));
    if (block.type === 'blockquote') return boxesIn(block.tokens);
    // To Markdown, a list that is indented too far is code, and one right under `<details>` is HTML.
    if (block.type === 'code' && block.codeBlockStyle === 'indented') return boxesIn(blocksOf(block.text));
    if (block.type === 'html' && !block.text.includes('<!--'))
      return boxesIn(blocksOf(block.text.replace(/^ *<.*/gm, '')));
    return [];
  });
}

function boxesOfItem(blocks: MarkedToken[]): Box[] {
  const [first, ...rest] = blocks;
  const [marker, mark] = BOX.exec(first?.raw ?? '') ?? [];
  if (!first || !marker) return boxesIn(blocks);
  const text = first.raw
    .slice(marker.length)
    .trim()
    .replace(/^[ \t]+/gm, '');
  return [{ isTicked: mark === 'x', text, rest: sourceOf(rest), boxes: boxesIn(rest) }];
}
