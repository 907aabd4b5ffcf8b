/** Fitting text into SVG, which has no ellipsis of its own. */
const FAMILY = '-apple-system, BlinkMacSystemFont, "Segoe UI", Roboto, Helvetica, Arial, sans-serif'; // as in style.css
let ruler: CanvasRenderingContext2D | undefined;

export function textWidth(text: string, font = "11px"): number {
  ruler ??= document.createElement("canvas").getContext("2d")!;
  ruler.font = `${font} ${FAMILY}`;
  return ruler.measureText(text.replace(/\d/g, "0")).width; // digits are drawn equally wide
}

/** The middle gives way, since names often differ at the end, where a sign stands too. */
export function shortened(text: string, pixels: number, font?: string): string {
  let fitted = text;
  for (let kept = Math.min(text.length - 2, Math.floor(pixels / 3)); kept > 1 && textWidth(fitted, font) > pixels; kept--)
    fitted = `${text.slice(0, Math.ceil(kept / 2))}…${text.slice(-Math.floor(kept / 2))}`;
  return fitted;
}
