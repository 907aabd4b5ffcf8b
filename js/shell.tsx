/** The frame around every app: theme, errors, progress and tooltips. */
import type { ComponentChildren } from "preact";
import { useEffect, useErrorBoundary, useLayoutEffect, useRef, useState } from "preact/hooks";
import { type Palette, isLight } from "./colour";
import { useLink, useTrait } from "./link";

const PATIENCE_MS = 600;
const TIP_WIDTH = 300;

export function Shell({ children }: { children: ComponentChildren }) {
  const root = useRef<HTMLDivElement>(null);
  const palette = useTrait<Palette>("palette");
  const answered = useTrait<number>("answered");
  useTrait("requests");
  const busy = useLink().open().length > 0;
  const [fault, retry] = useErrorBoundary();
  const [dark, setDark] = useState(false);
  const [tip, setTip] = useState<{ text: string; style: Record<string, string> } | null>(null);

  useLayoutEffect(() => {
    // Front ends name their themes differently, but all give light text to a dark page.
    const look = () => setDark(isLight(getComputedStyle(root.current!.parentElement!).color));
    const observer = new MutationObserver(look);
    for (const element of [document.documentElement, document.body]) observer.observe(element, { attributes: true });
    const frame = requestAnimationFrame(look);
    look();
    return () => (observer.disconnect(), cancelAnimationFrame(frame));
  }, []);
  useEffect(() => void (fault && retry()), [answered]);

  function explain(event: Event) {
    const target = (event.target as Element).closest("[data-tip]");
    const pressed = (event as PointerEvent).buttons || (event.type === "focusin" && !target?.matches(":focus-visible"));
    const text = target?.getAttribute("data-tip");
    if (!target || !text || pressed) return setTip(null);
    const [box, frame] = [target.getBoundingClientRect(), root.current!.getBoundingClientRect()];
    const left = `${Math.max(4, Math.min(box.left - frame.left, frame.width - TIP_WIDTH - 4))}px`;
    const below = box.bottom - frame.top < frame.height - 150;
    const side = below ? { top: `${box.bottom - frame.top + 6}px` } : { bottom: `${frame.bottom - box.top + 6}px` };
    setTip({ text, style: { left, ...(side as object) } });
  }

  return (
    <div
      ref={root}
      class={`gt ${dark ? "gt-dark" : ""}`}
      style={{ "--gt-case-base": palette.case, "--gt-control-base": palette.control }}
      aria-busy={busy}
      data-answered={answered}
      data-lm-suppress-shortcuts
      onPointerOver={explain}
      onFocusIn={explain}
      onPointerLeave={() => setTip(null)}
      onPointerDownCapture={() => setTip(null)}
      onKeyDown={(event) => event.key === "Escape" && setTip(null)}
    >
      {fault ? <p class="gt-empty">The view could not be drawn: {String(fault)}</p> : children}
      <Progress key={answered} busy={busy} />
      <Banner key={`error ${answered}`} />
      {tip && (
        <div key={tip.text.split("\n")[0]} class="gt-tip" role="tooltip" style={tip.style}>
          {tip.text}
        </div>
      )}
    </div>
  );
}

function Banner() {
  const [error, notice] = ["error", "notice"].map(useTrait<string>);
  const text = error || notice;
  const [dismissed, dismiss] = useState("");
  if (!text || text === dismissed) return null;
  return (
    <div class={error ? "gt-error" : "gt-notice"} role="alert">
      <span>{text}</span>
      <button aria-label="Dismiss" onClick={() => dismiss(text)}>
        ×
      </button>
    </div>
  );
}

function Progress({ busy }: { busy: boolean }) {
  const { label, share } = useTrait<{ label?: string; share?: number }>("progress");
  const [slow, setSlow] = useState(false);
  useEffect(() => {
    const timer = setTimeout(() => setSlow(busy), PATIENCE_MS);
    return () => clearTimeout(timer);
  }, [busy]);
  if (!label && !(busy && slow)) return null;
  return (
    <div class="gt-progress" role="status">
      {label ?? "Waiting for the kernel"}…{share === undefined ? <progress /> : <progress value={share} />}
    </div>
  );
}
