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
  [/\b(Bearer|Basic) [\w.+/=-]{16}/, "an access token"],
  [/\beyJ[\w-]{10,200}\.eyJ/, "a JSON web token"],
  [/:\/\/[^\s/:@"]{0,100}:[^\s/@"${]{1,200}@/, "a password in an address"],
];

/** A name and the start of its value: `NAME = "value"`, `NAME: value` or `NAME=value`. */
const ASSIGNMENT = /(?<![\w.-])([\w.-]{2,100})\\?["']?\s{0,100}[=:](?=\s{0,100}\\?["']?([^\s"']{3,100}))/g;
/** The same in a command line: `--name value` or `"--name", "value"`. */
const FLAG = /(?<![\w-])(--?[\w-]{2,100})(?:", ?"| )(?=([^\s"'-][^\s"']{2,100}))/g;
const VARIABLE = /^\s*variable\s+"?([\w-]+)/;

/** A name tells of a secret by one of its words, wherever that stands, as in `SECRET_KEY_BASE`. */
const TELLING =
  /(password|passwd|passphrase|secret|token|credential|(api|access|auth|master|private)key)s?\d*(_|$)|(^|_)((require|db)?pass|pwd?|psk|salt|pepper|encrypt)(_|$)|._keys?(_|$)/;
/** These say where a secret is, or something about it. */
const ABOUT_ONE = /_(file|path|dir|url|name|ttl|type|length|size|enabled|prefix)$|(^|_)(public|pub)_key/;
/** A switch, a reference, a template or a path. */
const NO_LITERAL = /^((true|false|null)\b|(var|local)\.|\w+\(|\$[{(A-Z$]|[{[<]|\.{0,2}\/[\w.-]+(\/|$))/;

export function findSecrets(files: Files): Suspect[] {
  return Object.entries(files).flatMap(([file, text]) => {
    let variable = "";
    return text.split("\n").flatMap((content, index) => {
      variable = VARIABLE.exec(content)?.[1] ?? variable;
      const known = PATTERNS.find(([pattern]) => pattern.test(content))?.[1];
      const what = known ?? (setsSecret(content, variable) ? "a password, token or key" : undefined);
      return what ? [{ file, line: index + 1, what }] : [];
    });
  });
}

/** A `default` is the value of the `variable` that was declared last. */
function setsSecret(line: string, variable: string): boolean {
  return [...line.matchAll(ASSIGNMENT), ...line.matchAll(FLAG)].some(([, name = "", value = ""]) => {
    const words = (name === "default" ? variable : name).replace(/(?<=[a-z])(?=[A-Z])|[.-]+/g, "_").toLowerCase();
    return TELLING.test(words) && !ABOUT_ONE.test(words) && !NO_LITERAL.test(value);
  });
}
