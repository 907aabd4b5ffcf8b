/** The last analysis of each study, kept in the browser so that losing the kernel loses no work. */
import { useEffect, useState } from "preact/hooks";
import { save, useLink, usePanel } from "./link";

/** `text` is empty until the user has changed something. */
interface Backup {
  name: string;
  text: string;
}
const STORE = "gtwidgets analyses";
const MOST_STUDIES = 10;

function stored(): Backup[] {
  try {
    return JSON.parse(localStorage.getItem(STORE) ?? "[]");
  } catch {
    return []; // a sandboxed frame has no storage
  }
}

/** With no text, forget the study. */
function store(backup: Backup) {
  const others = stored().filter(({ name }) => name !== backup.name);
  try {
    localStorage.setItem(STORE, JSON.stringify([...(backup.text ? [backup] : []), ...others].slice(0, MOST_STUDIES)));
  } catch {
    // It is full or closed. The analysis can still be saved as a file.
  }
}

/** Keeps each change, and offers what an earlier explorer of the same study left. */
export function Restorer() {
  const { ask } = useLink();
  const backup = usePanel<Backup>("backup");
  const [left, setLeft] = useState(() => (backup?.text ? "" : stored().find(({ name }) => name === backup?.name)?.text));
  useEffect(() => void (backup?.text && store(backup)), [backup?.text]);
  if (!backup || !left) return null;
  const restore = () => ask("open", { name: "The last analysis", text: left }).then(({ refused }) => refused || setLeft(""));
  return (
    <div class="gt-bar gt-offer">
      <span>This browser has kept your last analysis of these samples.</span>
      <button onClick={restore}>Restore it</button>
      <button class="gt-quiet" onClick={() => (store(backup), setLeft(""))}>
        Discard
      </button>
    </div>
  );
}

/** What covers a widget whose kernel is gone. */
export function Lost() {
  const text = usePanel<Backup>("backup")?.text;
  return (
    <div class="gt-lost" role="alert">
      <div>
        <b>The kernel has stopped. Run the cell again.</b>
        {text && (
          <>
            <p>The new explorer will offer to restore this analysis.</p>
            <button onClick={() => save("analysis.json", text)}>Save it as a file too</button>
          </>
        )}
      </div>
    </div>
  );
}
