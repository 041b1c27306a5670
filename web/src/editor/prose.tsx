import { render } from "preact";
import { Prose } from "../parts";

/** For CodeMirror's tooltips, which take elements. */
export function proseElement(tag: string, text: string): HTMLElement {
  const element = document.createElement(tag);
  render(<Prose text={text} />, element);
  return element;
}
