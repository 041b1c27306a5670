// A share link: `#v1=`, then the txtar bundle in zlib format and URL-safe base64. A fragment never reaches a server.

export const LINK_PREFIX = "#v1=";
const UNPACKED_LIMIT = 64 * 2 ** 20;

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
    const reader = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate")).getReader();
    for (let next = await reader.read(); !next.done && size <= UNPACKED_LIMIT; next = await reader.read()) {
      chunks.push(next.value);
      size += next.value.length;
    }
    await reader.cancel();
  } catch (cause) {
    throw new Error("it is damaged or cut short. Ask for it again, or for the .txtar file", { cause });
  }
  if (size > UNPACKED_LIMIT) throw new Error("it unpacks to more than the limit of 64 MiB");
  return new Blob(chunks).text();
}
