// HCL for the editor. Its parser and highlighter recurse, so text that is nested absurdly deep goes uncoloured, and the
// engine names the limit.

import { type Input, type PartialParse, Tree } from "@lezer/common";
import { hclLanguage } from "codemirror-lang-hcl";

/** Well above the engine's 64, since brackets in strings and comments are counted too. */
const DEEPEST = 300;

export const hcl = hclLanguage.configure({ wrap: guarded });

function guarded(parse: PartialParse, input: Input): PartialParse {
  const plain = () => new Tree(hclLanguage.parser.topNode, [], [], input.length);
  const isTooDeep = nestsTooDeep(input.read(0, input.length));
  return {
    advance() {
      try {
        return isTooDeep ? plain() : parse.advance();
      } catch {
        // A chain of thousands of operators nests too, without any bracket.
        return plain();
      }
    },
    stopAt: (position) => parse.stopAt(position),
    get parsedPos() {
      return parse.parsedPos;
    },
    get stoppedAt() {
      return parse.stoppedAt;
    },
  };
}

function nestsTooDeep(text: string): boolean {
  let depth = 0;
  for (const [bracket] of text.matchAll(/[()[\]{}]/g)) {
    depth = "([{".includes(bracket) ? depth + 1 : Math.max(0, depth - 1);
    if (depth > DEEPEST) return true;
  }
  return false;
}
