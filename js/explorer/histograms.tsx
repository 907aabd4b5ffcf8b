/** Every searched marker under the selected gate, case over control. */
import { groupColour } from "../colour";
import { Key, Pane } from "../controls";
import { row } from "../histogram";
import { bytes, usePanel } from "../link";
import { Card, Grid } from "./card";
import { type Cut, useSetup, useShown } from "./types";

interface HistogramPanel {
  gate: string;
  cards: { name: string; cuts: Cut[]; states: string[] }[];
  curves: DataView;
}

export function Histograms() {
  const shown = useShown();
  const { sides } = useSetup();
  const panel = usePanel<HistogramPanel>("histogram");
  if (!panel) return null;
  const all = bytes(panel.curves);
  const cards = panel.cards.map((card, index) => ({
    ...card,
    curves: [1, 0].map((side) => ({ heights: row(all, 2 * index + side), colour: groupColour(side) })),
  }));
  // In a long panel the gate's own markers would be out of sight.
  if (cards.length > 12) cards.sort((a, b) => +!a.states.length - +!b.states.length);
  return (
    <Pane
      class="gt-histograms"
      title={
        <>
          Markers <span>in {shown(panel.gate.replace("All cells", "all cells"))}</span>
        </>
      }
      tools={<Key names={sides} />}
    >
      <Grid count={cards.length} least={[124, 96]}>
        {(width, height) => cards.map((card) => <Card key={card.name} {...card} width={width} height={height} />)}
      </Grid>
    </Pane>
  );
}
