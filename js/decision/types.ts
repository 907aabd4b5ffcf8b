export interface Search {
  tab: string;
  target: string;
  targets: string[];
  population: string;
  producers: boolean;
  notes: string[];
  columns: string[];
  column: string | null;
  exported: string[];
}

export interface Card {
  node: number;
  /** A place in the list of cards, or -1. */
  parent: number;
  kind: "split" | "folded" | "leaf";
  branch: string;
  title: string;
  lines: string[];
  colour: string;
  gate: string;
}

export interface Cards {
  cards: Card[];
  selected: number[];
  split: number | null;
  /** Among the good trees. */
  place: number;
  summary: string;
  caption: string[];
  chance: boolean;
  scores: Record<string, number>;
  held_out: [sample: string, gMean: number][];
}
