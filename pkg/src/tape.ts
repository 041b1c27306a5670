// Builds a value from the engine's tape, which `crates/json/src/tape.rs` describes. The result is what `JSON.parse` gives
// for the value's JSON.

import { BUILDERS } from "./records.js";

/** The last part is the JSON of the strings and the records. */
export type Tape = [words: Int32Array, numbers: Float64Array, tables: string];

const TAG_BITS = 3;
const [STRING, INTEGER, NUMBER, LITERAL, LIST, MAP] = [0, 1, 2, 3, 4, 5];
const LITERALS = [false, true, null];

export function unpack([words, numbers, tables]: Tape): unknown {
  const [strings, records] = JSON.parse(tables) as [string[], string[][]];
  const builders = records.map((keys) => BUILDERS.get(keys.join()) ?? builderOf(keys));
  let position = 0;

  function next(): unknown {
    const word = words[position++] as number;
    const payload = word >> TAG_BITS;
    switch (word & ((1 << TAG_BITS) - 1)) {
      case STRING:
        return strings[payload];
      case INTEGER:
        return payload;
      case NUMBER:
        return numbers[payload];
      case LITERAL:
        return LITERALS[payload];
      case LIST: {
        const list: unknown[] = new Array(payload);
        for (let index = 0; index < payload; index++) list[index] = next();
        return list;
      }
      case MAP: {
        const map: Record<string, unknown> = {};
        for (let index = 0; index < payload; index += 2) put(map, next() as string, next());
        return map;
      }
      default:
        return builders[payload]?.(next);
    }
  }

  return next();
}

/** For the rarer kinds of record, which have no object literal of their own. */
function builderOf(keys: string[]): (next: () => unknown) => object {
  return (next) => {
    const record: Record<string, unknown> = {};
    for (const key of keys) put(record, key, next());
    return record;
  };
}

function put(object: Record<string, unknown>, key: string, value: unknown): void {
  // Keys are users' text, and assigning to this one would set the prototype.
  if (key === "__proto__")
    Object.defineProperty(object, key, { value, writable: true, enumerable: true, configurable: true });
  else object[key] = value;
}
