import { render } from "preact";
import { load } from "sandtable";
import { App } from "./App";
import { startRunning } from "./run/outcome";
import { followAddress } from "./state/address";
import { acceptPastesAndDrops } from "./state/intake";
import { messageOf } from "./words";

const root = document.getElementById("app") ?? document.body;
try {
  const engine = await load();
  await followAddress();
  startRunning(engine);
  acceptPastesAndDrops();
  root.replaceChildren();
  render(<App />, root);
} catch (error) {
  root.replaceChildren();
  render(
    <p class="splash" role="alert">
      sandtable could not start: {messageOf(error)}. Your saved work is untouched.
    </p>,
    root,
  );
}
