import { useSignal } from "@preact/signals";
import { EditorPane } from "./editor/EditorPane";
import { Change } from "./panels/Change";
import { Console } from "./panels/Console";
import { Findings } from "./panels/Findings";
import { FixDialog } from "./panels/FixDialog";
import { Gallery } from "./panels/Gallery";
import { Header } from "./panels/Header";
import { Notices } from "./panels/Notices";
import { Share } from "./panels/Share";
import { TimeBar } from "./panels/TimeBar";
import { Verdict } from "./panels/Verdict";
import { dialog } from "./state/ui";
import { opening } from "./state/workspace";
import { Views } from "./views/Views";

export function App() {
  const editorShare = useSignal(40);
  const columns = { "--editor-share": `${editorShare.value}%` };
  const shown = dialog.value;
  return (
    <>
      <Header />
      <main key={opening.value} style={columns}>
        <Verdict />
        <EditorPane />
        <Splitter
          share={editorShare.value}
          onMove={(share) => (editorShare.value = Math.min(70, Math.max(20, share)))}
        />
        <div class="results">
          <Change />
          <Findings />
          <Views />
        </div>
      </main>
      <footer key={`footer-${opening.value}`} style={columns}>
        <TimeBar />
        <Console />
      </footer>
      <Notices />
      {shown === "gallery" ? <Gallery /> : shown === "share" ? <Share /> : shown && <FixDialog fix={shown.fix} />}
    </>
  );
}

function Splitter({ share, onMove }: { share: number; onMove: (share: number) => void }) {
  return (
    <hr
      class="splitter"
      tabIndex={0}
      aria-label="Width of the editor"
      aria-orientation="vertical"
      aria-valuemin={20}
      aria-valuemax={70}
      aria-valuenow={Math.round(share)}
      onPointerDown={(event) => event.currentTarget.setPointerCapture(event.pointerId)}
      onPointerMove={(event) => {
        if (event.currentTarget.hasPointerCapture(event.pointerId)) onMove((100 * event.clientX) / innerWidth);
      }}
      onKeyDown={({ key }) => onMove(share + (key === "ArrowRight" ? 2 : key === "ArrowLeft" ? -2 : 0))}
    />
  );
}
