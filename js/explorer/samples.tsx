/** The sample sheet, with each sample's cells and whether it takes part. */
import { groupColour } from "../colour";
import { Pane } from "../controls";
import { count, percent } from "../format";
import { useLink, usePanel, useTrait } from "../link";
import { useSetup } from "./types";

interface SamplesPanel {
  columns: string[];
  rows: { texts: string[]; events: number; cells: number }[];
  least: number;
}

export function SamplesTab() {
  const { ask } = useLink();
  const { sides, left_out } = useSetup();
  const panel = usePanel<SamplesPanel>("samples");
  useTrait("error"); // a tick that is refused must spring back
  if (!panel) return <div class="gt-page" />;
  const groupAt = panel.columns.findIndex((name) => name.toLowerCase() === "group");
  const most = Math.max(1, ...panel.rows.map((row) => row.cells));
  return (
    <div class="gt-page">
      <Pane
        class="gt-samples"
        title={
          <>
            Samples <span>Untick one to leave it out.</span>
          </>
        }
      >
        <div class="gt-scroll">
          <table class="gt-table">
            <thead>
              <tr>
                {panel.columns.map((name) => (
                  <th class="gt-text">{name}</th>
                ))}
                <th>events</th>
                <th>in the pre-gates</th>
                <th>of events</th>
                <th />
              </tr>
            </thead>
            <tbody>
              {panel.rows.map(({ texts: [sample, ...texts], events, cells }) => {
                const included = !left_out.includes(sample);
                const side = sides.indexOf(texts[groupAt - 1]);
                const remark = !included
                  ? "Left out"
                  : cells < panel.least
                    ? `Not compared: under ${count(panel.least)} cells`
                    : side < 0 && sides.length > 1
                      ? "In neither group"
                      : "";
                return (
                  <tr key={sample} class={remark ? "gt-chance" : ""}>
                    <td class="gt-text">
                      <label>
                        <input
                          type="checkbox"
                          checked={included}
                          onChange={() => ask("samples.include", { sample, included: !included })}
                        />
                        {sample}
                      </label>
                    </td>
                    {texts.map((text) => (
                      <td class="gt-text">{text}</td>
                    ))}
                    <td>{count(events)}</td>
                    <td>{included && count(cells)}</td>
                    <td>{included && percent(events ? (100 * cells) / events : null)}</td>
                    <td class="gt-text">
                      {remark || (
                        <span class="gt-share">
                          <i style={{ width: `${(100 * cells) / most}%`, background: groupColour(side) }} />
                        </span>
                      )}
                    </td>
                  </tr>
                );
              })}
            </tbody>
          </table>
        </div>
      </Pane>
    </div>
  );
}
