/** The export button: any installed format, saved through the browser. */
import { useState } from "preact/hooks";
import { Icon, Menu } from "./controls";
import { useLink, useTrait } from "./link";

export interface Format {
  name: string;
  title: string;
  into?: boolean;
}

/** `gates` is the text of what would be written. */
export function ExportMenu({ gates }: { gates: string[] }) {
  const { ask } = useLink();
  const formats = useTrait<Format[]>("formats");
  const [name, setName] = useState("gates");
  return (
    <Menu class="gt-primary" right label="Export">
      {(close) => (
        <div class="gt-export">
          <p class="gt-hint">
            {gates.length ? "With any pre-gates:" : "Select a gate first. Hold Shift to select several."}
          </p>
          <ul>
            {gates.map((gate) => (
              <li>{gate}</li>
            ))}
          </ul>
          <label>
            File name <input value={name} onInput={(event) => setName(event.currentTarget.value)} />
          </label>
          {formats.map((format) => (
            <button
              class="gt-item"
              disabled={!gates.length}
              onClick={() => (close(), ask("export", { name, suffix: format.name, into: !!format.into }))}
            >
              <Icon name="download" />
              <span>{format.title}</span>
              <small>.{format.name}</small>
            </button>
          ))}
        </div>
      )}
    </Menu>
  );
}
