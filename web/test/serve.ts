import { fileURLToPath } from "node:url";
import { preview } from "vite";

/** Serves the built site on a free port, and under a sub-path, from which it must work as from any other. */
export default async function serve(): Promise<() => Promise<void>> {
  const root = fileURLToPath(new URL("..", import.meta.url));
  const server = await preview({ root, base: "/some/where/", appType: "mpa", preview: { port: 0 } });
  process.env.SITE = server.resolvedUrls?.local[0];
  return () => server.close();
}
