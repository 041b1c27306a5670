// The gallery: the bundles of examples/, built into the page.

const sources = import.meta.glob<string>("../../../examples/*.txtar", {
  query: "?raw",
  import: "default",
  eager: true,
});

const LONGEST_COMMENT = 1000;

interface Example {
  id: string;
  title: string;
  blurb: string;
  bundle: string;
}

/** A bundle's comment is a title, and then what to look at. */
export function describe(comment: string): { title: string; blurb: string } {
  const [title = "", ...rest] = comment.slice(0, LONGEST_COMMENT).trim().split("\n");
  return { title, blurb: rest.join(" ").trim() };
}

export const examples: Example[] = Object.entries(sources).map(([path, bundle]) => ({
  id: path.replace(/^.*\/|\.txtar$/g, ""),
  bundle,
  ...describe(bundle.slice(0, bundle.search(/^-- /m))),
}));

/** The example that a scenario began as. Nothing on the page changes a comment, so that tells. */
export function exampleOf(comment: string): Example | undefined {
  const { title } = describe(comment);
  return examples.find((example) => example.title === title);
}
