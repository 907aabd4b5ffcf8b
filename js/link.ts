/** The only file that talks to the kernel. */
import { createContext } from "preact";
import { useContext, useLayoutEffect, useReducer } from "preact/hooks";

type Listener = (...values: any[]) => void;
export interface Model {
  get(name: string): unknown;
  set(name: string, value: unknown): void;
  save_changes(): void;
  on(event: string, listener: Listener): void;
  off(event: string, listener: Listener): void;
}
type Arguments = Record<string, unknown>;
interface Request {
  id: number;
  action: string;
  arguments: Arguments;
}

export class Link {
  private waiting = new Map<number, { resolve: Listener; reply?: unknown }>();
  private held: [string, Arguments] | null = null;

  constructor(readonly model: Model) {
    model.on("change:answered", this.answered);
    model.on("msg:custom", this.replied);
  }

  /** Make a request that must arrive. The promise gives its reply, once the views are up to date. */
  ask = <Reply = void>(action: string, args: Arguments = {}): Promise<Reply | undefined> => {
    const open = this.open();
    const id = Math.max(this.model.get("answered") as number, ...open.map((request) => request.id)) + 1;
    this.held = null;
    return new Promise((resolve) => {
      this.waiting.set(id, { resolve });
      this.model.set("requests", [...open, { id, action, arguments: args }]);
      this.model.save_changes();
    });
  };

  /** Send a step of a drag. While the kernel is busy only the latest is kept, so no backlog can build. */
  drag = (action: string, args: Arguments, done: boolean): Promise<unknown> | undefined => {
    if (done || !this.open().length) return this.ask(action, { ...args, done });
    this.held = [action, { ...args, done }];
  };

  /** The requests that the kernel has yet to answer. */
  open(): Request[] {
    const answered = this.model.get("answered") as number;
    return (this.model.get("requests") as Request[]).filter((request) => request.id > answered);
  }

  close() {
    this.model.off("change:answered", this.answered);
    this.model.off("msg:custom", this.replied);
  }

  private answered = () => {
    for (const [id, { resolve, reply }] of this.waiting) {
      if (id > (this.model.get("answered") as number)) continue;
      this.waiting.delete(id);
      resolve(reply);
    }
    // Not at once: a front end ignores changes that are made while it applies the kernel's.
    queueMicrotask(() => this.held && !this.open().length && this.ask(...this.held));
  };

  private replied = (message: { id: number; reply?: unknown; file?: string }, buffers: DataView[]) => {
    const asker = this.waiting.get(message.id);
    if (!asker) return; // another view of the same widget asked
    asker.reply = message.reply ?? message.file;
    if (message.file) save(message.file, bytes(buffers[0]));
  };
}

export const LinkContext = createContext<Link>(null!);
export const useLink = () => useContext(LinkContext);

/** A trait's value. The component is drawn again when it changes. */
export function useTrait<Value>(name: string): Value {
  const { model } = useLink();
  const [, redraw] = useReducer((count: number, _: void) => count + 1, 0);
  useLayoutEffect(() => {
    const listener = () => redraw();
    model.on(`change:${name}`, listener);
    return () => model.off(`change:${name}`, listener);
  }, [model, name]);
  return model.get(name) as Value;
}

/** A panel, or null while it is empty. */
export function usePanel<Panel extends object>(name: string): Panel | null {
  const panel = useTrait<Panel>(`${name}_panel`);
  return Object.keys(panel).length ? panel : null;
}

export function bytes(view: DataView): Uint8Array<ArrayBuffer> {
  return new Uint8Array(view.buffer as ArrayBuffer, view.byteOffset, view.byteLength);
}

function save(name: string, content: Uint8Array<ArrayBuffer>) {
  const anchor = document.createElement("a");
  anchor.href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  anchor.download = name;
  anchor.click();
  setTimeout(() => URL.revokeObjectURL(anchor.href), 60_000);
}
