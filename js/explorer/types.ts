/** The panels that several views share, as widgets/ makes them. */
import { signed } from "../format";
import { usePanel } from "../link";

export type Route = string[];
export type Percent = (number | null)[];

export interface Setup {
  tab: string;
  groups: string[];
  case: string | null;
  control: string | null;
  sides: string[];
  depth: number;
  markers: string[];
  searched: string[];
  short: Record<string, string>;
  pre_gates: string[];
  samples: string[];
  left_out: string[];
  columns: string[];
  pruning: Record<string, number | null>;
  within: string | null;
  selected: Route[];
  gates: string[];
  tuned: boolean;
  can_undo: boolean;
  can_redo: boolean;
}

export interface Facts {
  route: Route;
  gate: string;
  enrichment: number | null;
  entropy: number | null;
  cells: number;
  percent: number[];
  p: number | null;
}

export interface Cut {
  marker: string;
  text: string;
  place: number;
  places: number[];
  percent: Percent;
  estimated: boolean;
  doubt: string;
  changed?: boolean;
}

export const useSetup = () => usePanel<Setup>("setup")!;

/** A function that gives a gate's text as it is shown: with true minus signs, and without metals. */
export function useShown(): (gate: string) => string {
  const names = Object.entries(useSetup().short);
  return (gate) => signed(names.reduce((text, [name, short]) => text.replaceAll(name, () => short), gate));
}

/** The same for every order of a gate's states. */
export const idOf = (route: Route) => JSON.stringify([...route].sort());
