// CodeMirror adds its rules in a <style> element, which the content security policy forbids. A constructed style sheet
// is allowed, but CodeMirror uses one only inside a shadow root. So its one mounting function is replaced.

import { HighlightStyle } from "@codemirror/language";
import { tags } from "@lezer/highlight";
import { StyleModule } from "style-mod";

const sheet = new CSSStyleSheet();
document.adoptedStyleSheets = [...document.adoptedStyleSheets, sheet];

let mounted = "";
StyleModule.mount = (_root, modules) => {
  const rules = [modules].flat().map((module) => module.getRules());
  // In a layer, so that the page's own rules win.
  const text = `@layer codemirror { ${rules.join("\n")} }`;
  if (text !== mounted) sheet.replaceSync(text);
  mounted = text;
};

export const highlighting = HighlightStyle.define([
  { tag: tags.comment, class: "syntax-comment" },
  { tag: [tags.string, tags.labelName], class: "syntax-string" },
  { tag: [tags.number, tags.bool, tags.null], class: "syntax-number" },
  { tag: [tags.keyword, tags.typeName, tags.className, tags.namespace, tags.tagName], class: "syntax-block" },
  { tag: [tags.function(tags.variableName), tags.special(tags.brace), tags.escape], class: "syntax-special" },
]);
