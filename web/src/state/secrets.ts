// Lines that look like secrets, to be pointed out before a scenario is shared.

import type { Files } from "sandtable";

export interface Suspect {
  file: string;
  line: number;
  what: string;
}

const PATTERNS: [RegExp, string][] = [
  [/-----BEGIN [A-Z ]*PRIVATE KEY/, "a private key"],
  [/\b(AKIA|ASIA)[0-9A-Z]{16}\b/, "an AWS access key"],
  [/\b(hv[sbr]\.|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|sk_live_)[\w-]{16}/, "an access token"],
  [/\beyJ[\w-]{10,200}\.eyJ/, "a JSON web token"],
  [/:\/\/[^\s/:@"]{0,100}:[^\s/@"${]{1,200}@/, "a password in an address"],
];

/** A telling name, then a value that is not a reference or a template. */
const ASSIGNMENT =
  /(pass(word|wd|phrase)?|secret(_id|_key)?|token|(api|access|private)[_-]?key|credentials?|encrypt)"?\s*[=:]\s*["']?(?!(true|false|null)\b|var\.|local\.)[^\s"'${[<]{3}/i;

export function findSecrets(files: Files): Suspect[] {
  return Object.entries(files).flatMap(([file, text]) =>
    text.split("\n").flatMap((content, index) => {
      const known = PATTERNS.find(([pattern]) => pattern.test(content))?.[1];
      const what = known ?? (ASSIGNMENT.test(content) ? "a password, token or key" : undefined);
      return what ? [{ file, line: index + 1, what }] : [];
    }),
  );
}
