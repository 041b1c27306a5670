// A share link: `#v1=`, then the txtar bundle in zlib format and URL-safe base64. A fragment never reaches a server.

import { SCENARIO_BYTES } from "./limits";

export const LINK_PREFIX = "#v1=";
/** A browser inflates all that it is handed before anyone can count it, and a byte can become a thousand. */
const SLICE_BYTES = 4096;

export async function pack(bundle: string): Promise<string> {
  const packed = new Blob([bundle]).stream().pipeThrough(new CompressionStream("deflate"));
  const bytes = new Uint8Array(await new Response(packed).arrayBuffer());
  const base64 = btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
  return LINK_PREFIX + base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

export async function unpack(fragment: string): Promise<string> {
  const chunks: BlobPart[] = [];
  let size = 0;
  try {
    const base64 = fragment.slice(LINK_PREFIX.length).replaceAll("-", "+").replaceAll("_", "/");
    const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
    const reader = inSlices(bytes).pipeThrough(new DecompressionStream("deflate")).getReader();
    for (let next = await reader.read(); !next.done && size <= SCENARIO_BYTES; next = await reader.read()) {
      chunks.push(next.value);
      size += next.value.length;
    }
    await reader.cancel();
  } catch (cause) {
    throw new Error("it is damaged or cut short. Ask for it again, or for the .txtar file", { cause });
  }
  if (size > SCENARIO_BYTES) throw new Error("it unpacks to more than the limit of 64 MiB");
  return new Blob(chunks).text();
}

function inSlices(bytes: Uint8Array<ArrayBuffer>): ReadableStream<BufferSource> {
  return new ReadableStream({
    start(stream) {
      for (let at = 0; at < bytes.length; at += SLICE_BYTES) stream.enqueue(bytes.subarray(at, at + SLICE_BYTES));
      stream.close();
    },
  });
}
