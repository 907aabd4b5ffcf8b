import { scaleLinear } from "d3-scale";

export interface Palette {
  case: string;
  control: string;
  entropy: string[];
  density: string[];
}

const GROUP_COLOURS = ["var(--gt-case)", "var(--gt-control)"];
export const GREYS = ["#a3abb5", "#66707c"];
export const NEUTRAL = "var(--gt-muted)";

/** The colour of the case group (0) or the control group (1), or grey where there are not two. */
export const groupColour = (index: number, groups = 2) => (groups === 2 && GROUP_COLOURS[index]) || NEUTRAL;

/** A colour for each share from 0 to 1. */
export function ramp(colours: string[]): (share: number) => string {
  const stops = colours.map((_, index) => index / (colours.length - 1));
  return scaleLinear<string>(stops, colours).clamp(true);
}

export const channels = (colour: string) => (colour.match(/[\d.]+/g) ?? []).slice(0, 3).map(Number);

export function isLight(colour: string): boolean {
  const [red, green, blue] = channels(colour);
  return 0.3 * red + 0.6 * green + 0.1 * blue > 140;
}
