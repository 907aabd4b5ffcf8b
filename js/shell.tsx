/** The frame around every app: theme, errors, progress and tooltips. */
import type { ComponentChildren, RefObject } from "preact";
import { useEffect, useErrorBoundary, useLayoutEffect, useRef, useState } from "preact/hooks";
import { Lost } from "./backup";
import { type Palette, isLight } from "./colour";
import { boxOf } from "./hooks";
import { useLink, useLost, useTrait } from "./link";

const [PATIENCE_MS, LONG_WAIT_MS] = [600, 15_000];
const [TIP_WIDTH, MESSAGE_WIDTH, ROOM_BELOW] = [300, 420, 150];
const CONTROLS = "input, select, button, label, [role=slider], [role=button], [role=treeitem], tr";

export function Shell({ children }: { children: ComponentChildren }) {
  const root = useRef<HTMLDivElement>(null);
  const link = useLink();
  const palette = useTrait<Palette>("palette");
  const [answered, spoken] = ["answered", "spoken"].map(useTrait<number>);
  useTrait("requests");
  const lost = useLost();
  const busy = !lost && link.open().length > 0;
  const dark = useDarkPage(root);
  const [fault, retry] = useErrorBoundary();
  const [tip, setTip] = useState<{ text: string; box: DOMRect } | null>(null);
  useEffect(() => void (fault && retry()), [answered]);

  function explain(event: Event) {
    const target = (event.target as Element).closest("[data-tip]");
    const pressed = (event as PointerEvent).buttons || (event.type === "focusin" && !target?.matches(":focus-visible"));
    const text = target?.getAttribute("data-tip");
    setTip(target && text && !pressed ? { text, box: boxOf(target) } : null);
  }
  function attend(event: Event) {
    const control = (event.target as Element).closest(CONTROLS);
    const { clientX, clientY } = event as PointerEvent;
    const frame = root.current!.getBoundingClientRect();
    if (control) link.attention = boxOf(control);
    else link.attention = clientX === undefined ? null : new DOMRect(clientX - frame.left, clientY - frame.top, 0, 12);
    setTip(null);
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
      onPointerDownCapture={attend}
      onKeyDownCapture={attend}
      onChangeCapture={(event) => (event.target as Element).matches("select") && attend(event)}
    >
      <div inert={lost}>{fault ? <p class="gt-empty">The view could not be drawn: {String(fault)}</p> : children}</div>
      {lost ? <Lost /> : <Progress key={answered} busy={busy} />}
      <Message key={`message ${spoken}`} root={root} />
      {tip && (
        <div key={tip.text.split("\n")[0]} class="gt-tip" role="tooltip" style={beside(tip.box, root.current!, TIP_WIDTH)}>
          {tip.text}
        </div>
      )}
    </div>
  );
}

/** Front ends name their themes differently, but all give light text to a dark page. */
function useDarkPage(root: RefObject<HTMLElement | null>): boolean {
  const [dark, setDark] = useState(false);
  useLayoutEffect(() => {
    const look = () => setDark(isLight(getComputedStyle(root.current!.parentElement!).color));
    const observer = new MutationObserver(look);
    for (const element of [document.documentElement, document.body]) observer.observe(element, { attributes: true });
    const frame = requestAnimationFrame(look);
    look();
    return () => (observer.disconnect(), cancelAnimationFrame(frame));
  }, []);
  return dark;
}

/** The place of something at most `width` wide: under a box, or over it near the foot of the frame or the window. */
function beside(box: DOMRect, root: HTMLElement, width: number) {
  const frame = root.getBoundingClientRect();
  const left = `${Math.max(4, Math.min(box.left, frame.width - width - 4))}px`;
  const below = box.bottom < Math.min(frame.height, innerHeight - frame.top) - ROOM_BELOW || box.top < ROOM_BELOW;
  return below ? { left, top: `${box.bottom + 6}px` } : { left, bottom: `${frame.height - box.top + 6}px` };
}

/** An error or a notice, beside the control that led to it. */
function Message({ root }: { root: RefObject<HTMLElement | null> }) {
  const [error, notice] = ["error", "notice"].map(useTrait<string>);
  const box = useLink().lastAsked();
  const text = error || notice;
  const [dismissed, dismiss] = useState("");
  if (!text || text === dismissed) return null;
  const place = box && root.current ? beside(box, root.current, MESSAGE_WIDTH) : { right: "12px", top: "80px" };
  return (
    <div class={error ? "gt-error" : "gt-notice"} role="alert" style={place}>
      <span>{text}</span>
      <button aria-label="Dismiss" onClick={() => dismiss(text)}>
        ×
      </button>
    </div>
  );
}

function Progress({ busy }: { busy: boolean }) {
  const { label, share } = useTrait<{ label?: string; share?: number }>("progress");
  const [waited, setWaited] = useState(0);
  useEffect(() => {
    const timers = busy ? [PATIENCE_MS, LONG_WAIT_MS].map((delay) => setTimeout(() => setWaited(delay), delay)) : [];
    return () => timers.forEach(clearTimeout);
  }, [busy]);
  if (!label && !(busy && waited)) return null;
  const waiting = waited < LONG_WAIT_MS ? "Waiting for the kernel…" : "No answer yet. If the kernel was restarted, run the cell again.";
  return (
    <div class="gt-progress" role="status">
      {label ? `${label}…` : waiting}
      {share === undefined ? <progress /> : <progress value={share} />}
    </div>
  );
}
