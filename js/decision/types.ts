export interface Search {
  target: string;
  label: string;
  targets: [name: string, label: string][];
  population: string;
  producers: boolean;
  notes: string[];
  columns: string[];
  column: string | null;
  /** Why there is no search. */
  problem: string;
}

export interface Card {
  node: number;
  /** A place in the list of cards, or -1. */
  parent: number;
  lane: number;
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
  summary: string;
  caption: string[];
  chance: boolean;
  /** Set for one of the conditions' trees. */
  condition?: string;
}
